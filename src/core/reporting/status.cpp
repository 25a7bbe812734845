// What a replica reports: to the kubelet and to people. Nothing here changes what it does.
#include "core/replica.h"

namespace leasekeeper {

std::vector<Problem> Replica::problems(Time now) const {
  using Reason = Problem::Reason;
  std::vector<Problem> found;
  const auto& view = election_.view();
  const auto& timings = settings_.timings;
  if (!election_.term() && view.held() && view.duration() > timings.longest_usual_wait() &&
      now >= view.changed_at() + timings.lease_duration && !calls_.failing(now)) {
    found.push_back({Reason::long_wait, describe_long_lease(*view.record()) + "; " +
                                            long_lease_remedy(settings_.lease, timings)});
  } else if (settings_.policy().needs_permit && requests_.pause_stands() &&
             (election_.term() ? shim_.report().state == ControllerState::stopped : proxy_ && !view.held())) {
    found.push_back({Reason::long_wait, "no controller works until the requested pause ends at " +
                                            std::string(view.record()->annotation_value(annotation::pause)) +
                                            "; `leasekeeper resume` ends it now"});
  } else if (supervisor_.waits_for_stalled_lock(now)) {
    found.push_back({Reason::long_wait, "a restart waits for the Lease " +
                                            restart_lock_name(settings_.lease) +
                                            ", which does not come free; see why its holder is not "
                                            "ready, or delete that Lease if the holder is gone"});
  }
  if (const auto refusal = calls_.refusal()) found.push_back({Reason::lease_refused, *refusal});
  if (const auto& budget = supervisor_.budget(); budget.in_crash_loop(now)) {
    found.push_back({Reason::crash_loop, describe_failures(budget.recent_failures(now)) +
                                             "; read its output, and roll back if it has just changed"});
  }
  if (supervisor_.leaves_lease_alone()) {
    found.push_back({Reason::lease_shared,
                     "the Lease " + settings_.lease +
                         " is another election's, probably the controller's own, so the keeper "
                         "leaves it alone: give --lease another name, and this one as --watch-lease"});
  }
  if (proxy_ && proxy_->unprotected_for_long(now))
    found.push_back({Reason::unprotected, proxy_->why_unprotected()});
  return found;
}

void Replica::announce_problems() {
  for (auto& [reason, message] : problems(step_.now)) {
    // A refusal is announced with the call that met it.
    if (reason == Problem::Reason::lease_refused || announced_[reason] == message) continue;
    announced_[reason] = message;
    using Kind = Decision::Kind;
    step_.decide(reason == Problem::Reason::crash_loop    ? Kind::crash_loop
                 : reason == Problem::Reason::unprotected ? Kind::unprotected
                                                          : Kind::blocked,
                 std::move(message));
  }
}

Status Replica::status(Time now) const {
  const auto& view = election_.view();
  const bool has_answered = !calls_.used() || calls_.last_answer() > long_ago;
  const auto why_unready = why_not_ready(now);
  Status status{.identity = election_.identity(),
                .leader = election_.term().has_value(),
                .leading = election_.deadline() > now,
                .ready = why_unready.empty(),
                .why_not_ready = why_unready,
                .draining = supervisor_.draining(),
                .api_works = has_answered && pressure_.api_works(now),
                .wants_eviction = supervisor_.budget().wants_eviction(),
                .holder = std::string(holder(now)),
                .term = view.record() ? view.record()->term : 0,
                .lease_duration = view.duration(),
                .pressure = pressure_.level(),
                .state = shim_.report().state,
                .pid = shim_.report().pid,
                .restarts_in_a_row = supervisor_.budget().in_a_row(),
                .controller_throttled = checks_.throttled_requests(),
                .problems = problems(now)};
  if (proxy_) {
    if (settings_.observe_only) status.leader = status.leading = proxy_->observer().leads(now);
    status.why_unprotected = proxy_->why_unprotected();
    status.other_leases.assign(proxy_->other_leases().begin(), proxy_->other_leases().end());
  }
  if (election_.term() && election_.renewed_at() > Time{}) {
    status.renewal_age = now - election_.renewed_at();
  } else if (view.held()) {
    status.renewal_age = now - view.changed_at();
  }
  return status;
}

std::string_view Replica::holder(Time now) const {
  const auto& view = election_.view();
  if (election_.term()) return now < election_.deadline() ? std::string_view(election_.identity()) : "";
  const bool known = view.held() && now < view.expiry() && view.record()->holder != election_.identity();
  return known ? std::string_view(view.record()->holder) : "";
}

std::string_view Replica::why_not_ready(Time now) const {
  const bool leading = now < election_.deadline();
  const auto state = shim_.report().state;
  if (leave_by_) return "leasekeeper is shutting down";
  if (settings_.ready_when == ReadyWhen::leading && !leading)
    return "it does not lead, and --ready-when is leading";
  if (state == ControllerState::absent) return "no shim has connected";

  const std::string_view why_not_serving = state == ControllerState::paused ? "the controller is paused"
                                           : state != ControllerState::running
                                               ? "the controller is not running"
                                           : supervisor_.draining() ? "it drains before a restart"
                                           : !checks_.ready()       ? "the controller does not pass its probe"
                                                                    : "";
  if (!settings_.policy().ready_without_controller) return why_not_serving;
  if (!confirmed(now).responsive) return "the shim does not answer";
  const std::string_view why_unproven =
      rollout_.may_be_ready() ? "" : "its revision has not led healthily yet";
  if (election_.term()) {
    if (!why_not_serving.empty()) return why_not_serving;
    if (!leading) return "the Lease was not renewed by the deadline";
    // A leader behind a Service cannot wait for its revision to be proven: nobody else serves meanwhile.
    return settings_.label_pod || settings_.ready_when == ReadyWhen::leading ? "" : why_unproven;
  }

  // A standby that could not take over, or whose controller would not work, must hold a rollout up.
  if (!supervisor_.campaigns(now)) return "it lets other replicas go first";
  if (!election_.view().known()) return "it has not read the Lease yet";
  if (calls_.refusal() || calls_.cannot_write()) return "it cannot write the Lease";
  return supervisor_.budget().gave_up_recently(now) ? "its controller ran out of restarts" : why_unproven;
}

}  // namespace leasekeeper
