#include "core/proxy/proxied_election.h"

namespace leasekeeper {
namespace {

constexpr std::size_t most_other_leases = 10;
constexpr Duration longest_hook = 5s;
constexpr Duration late_news = 1s;  // from the relay, of a controller that has gone

}  // namespace

void ProxiedElection::on(Step& step, const LeaseRequest& request) {
  called_at_ = step.now;
  if (choice_.protects(step, request, shim_.connected() && !stands_aside())) {
    observer_.on_request(request);
    if (request.write && election_.term()) passed_because_.clear();
    other_leases_.erase(request.lease.text());
    answers_.pass_all_but(step, request.lease);
    answers_.on_request(step.now, request);
  } else {
    if (request.write) note_other_lease(request.lease, request.write->duration);
    step.actions.emplace_back(Respond{request.id});
  }
}

void ProxiedElection::on(Step& step, const RelayTraffic& traffic) {
  called_at_ = step.now;
  pressure_.on_controller_sample(step.now, traffic.throttled, traffic.slowest_get);
  if (!traffic.passed_write) return;
  const auto& [lease, why] = *traffic.passed_write;
  if (knows_lease() ? lease != choice_.lease() : !choice_.may_protect(lease)) {
    note_other_lease(lease, 0s);
  } else {
    answers_.on_heard(step.now);
    passed_because_ = "a write of the Lease " + lease.text() + " was passed on untouched, because " + why;
  }
}

void ProxiedElection::note_other_lease(const LeaseName& lease, Duration duration) {
  if (other_leases_.size() < most_other_leases) other_leases_.insert(lease.text());
  if (duration == 0s) duration = settings_.timings.lease_duration;
  other_ = {shim_.report().process, holds_other_lease() ? std::min(duration, other_.duration) : duration};
}

// Another replica may take the other Lease during a pause, and this one's elector would wake up none the
// wiser.
void ProxiedElection::limit_pause(Step& step) {
  const auto& report = shim_.report();
  if (!election_.term() || !report.term) return;
  if (report.state != ControllerState::paused) ran_until_ = std::min(step.now, report.until);
  const bool paused = report.state == ControllerState::paused || step.due_or_wake(report.until);
  if (!paused || !holds_other_lease() || !step.due_or_wake(ran_until_ + other_.duration / 3)) return;
  if (!answers_.keeps_term(report)) return;
  step.decide(Decision::Kind::stopping,
              "the controller is not resumed, because its other Lease may have a new holder");
  answers_.end_term();
}

// A new connection has answered while an older one is still silent. A slow server does that too now and
// then, so the watches are not ended for it more than once in a duration.
void ProxiedElection::on_lease_call(Step& step, const LeaseCalls::Pending& call, Outcome outcome) {
  const bool overtook =
      outcome == Outcome::ok && call.fresh_connection && calls_.oldest_unanswered() < call.sent;
  if (!overtook || settings_.observe_only || step.now < dropped_at_ + settings_.timings.lease_duration)
    return;
  dropped_at_ = step.now;
  step.actions.emplace_back(DropConnections{calls_.oldest_unanswered()});
}

// In the hook form the controller runs whether or not its shim does, and must not be kept from leading for
// that. But calls may also come from what is left of a former leader, whose writes must stay refused.
void ProxiedElection::look_for_shim(Step& step) {
  if (shim_.connected() || settings_.form != Form::hook || election_.term() || leader_may_remain()) {
    shim_seen_at_ = step.now;
    shim_due_at_ = never;
  } else if (called_at_ > shim_seen_at_ + late_news) {
    shim_due_at_ = std::min(shim_due_at_, called_at_ + longest_hook);
  }
  shim_is_missing_ = step.due_or_wake(shim_due_at_);
  // A release that is still owed could take the Lease from the controller, which now holds it by itself.
  if (shim_is_missing_) election_.abandon(step, "no shim runs");
}

bool ProxiedElection::before_election(Step& step, bool may_campaign) {
  if (const auto& outage = pressure_.last_outage();
      outage && outage->ended > dropped_at_ && !settings_.observe_only) {
    dropped_at_ = outage->ended;
    step.actions.emplace_back(DropConnections{outage->began});
  }
  if (shim_.report().state == ControllerState::running) running_since_ = std::min(running_since_, step.now);
  if (!knows_lease()) step.wake_at(overdue_at());
  limit_pause(step);
  look_for_shim(step);
  if (settings_.observe_only) observer_.advance(step, shim_.report());

  choice_.advance(step);
  return answers_.take_requests(step, situation(may_campaign));
}

// The gate goes first, so that it is open when the controller hears that it leads.
void ProxiedElection::after_election(Step& step, bool may_campaign) {
  fence_.advance(step, election_, shim_, answers_.resigned() || stands_aside());
  answers_.respond(step, situation(may_campaign));
}

Time ProxiedElection::overdue_at() const { return running_since_ + settings_.checks.start_timeout; }

// One that calls the API server and elects nobody needs no protection.
bool ProxiedElection::unprotected_for_long(Time now) const {
  const bool misses_election =
      !knows_lease() && now >= overdue_at() && (called_at_ == long_ago || !other_leases_.empty());
  return misses_election || shim_is_missing_ || leader_may_remain() ||
         (!passed_because_.empty() && !settings_.observe_only);
}

std::string ProxiedElection::why_unprotected() const {
  if (shim_is_missing_) {
    return "no shim runs in the controller's container, so its election passes untouched; if restarting that "
           "container does not help, the keeper's log has the hook's error";
  }
  if (leader_may_remain()) {
    return "the leader's shim has gone and its container is not seen to be empty, so its writes are refused; "
           "delete the pod if that lasts";
  }
  if (settings_.observe_only && knows_lease()) return "leasekeeper only observes: take --observe-only off";
  if (!passed_because_.empty()) return passed_because_;
  if (!knows_lease() && called_at_ == long_ago) {
    return "the controller has not called the relay; give it the kubeconfig of --write-kubeconfig, or in a "
           "pod the "
           "relay's KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT";
  }
  if (!knows_lease())
    return "the controller has not campaigned for a Lease; see that its election is on, and that any --lease "
           "names its Lease";
  if (const auto refusal = calls_.refusal(); refusal && !election_.term()) return *refusal;
  return "";
}

}  // namespace leasekeeper
