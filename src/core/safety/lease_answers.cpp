#include "core/safety/lease_answers.h"

#include <utility>

#include "core/invariant.h"

namespace leasekeeper {
namespace {

using State = ControllerState;

// Processes are counted from 1.
constexpr std::uint64_t no_process = 0;

}  // namespace

void LeaseAnswers::on_request(Time now, const LeaseRequest& request) {
  const bool in_touch = !calls_.failing(now) && !calls_.cut_off(now);
  waiting_.push_back({request, now, in_touch});
  // Without a watch, the controller may be the first to see that the Lease is free.
  if (is_ahead(request) && !election_.term()) election_.read_again();
}

void LeaseAnswers::on_gone(RequestId id) {
  std::erase_if(waiting_, [&](const Waiting& waiting) { return waiting.request.id == id; });
}

// The next shim counts its processes anew.
void LeaseAnswers::on_shim_lost() {
  leader_ = no_process;
  for (auto& waiting : waiting_) waiting.process = no_process;
}

void LeaseAnswers::pass_all_but(Step& step, const LeaseName& lease) {
  std::erase_if(waiting_, [&](const Waiting& waiting) {
    if (waiting.request.lease != lease) step.actions.emplace_back(Respond{waiting.request.id});
    return waiting.request.lease != lease;
  });
}

bool LeaseAnswers::keeps_term(const Report& report) const {
  return report.alive() && report.process == leader_ && !resigned_ && !dismissed_;
}

bool LeaseAnswers::leads(Time now, const Report& report) const {
  return election_.term() && report.term == election_.term() && keeps_term(report) &&
         report.state != State::paused && now < std::min(report.until, election_.deadline());
}

// As against a write that is out of date, or one that edits the Lease and leaves its holder's record as it
// was.
bool LeaseAnswers::is_claim(const LeaseRequest::Write& write) const {
  const auto& record = election_.view().record();
  if (!record) return true;
  if (write.version != 0 && write.version < record->version) return false;
  return write.holder != record->holder ||
         (!write.renew_time.empty() && write.renew_time != record->renew_time);
}

bool LeaseAnswers::is_ahead(const LeaseRequest& request) const {
  return request.write && request.write->version > election_.view().version();
}

bool LeaseAnswers::take_requests(Step& step, const Situation& situation) {
  const auto& report = situation.report;
  campaigns_ = false;
  std::erase_if(waiting_, [&](Waiting& waiting) {
    if (!waiting.process && report.alive()) waiting.process = report.process;
    const auto* holder = waiting.new_holder();
    if (holder == nullptr || waiting.process != report.process) return false;

    if (holder->empty() && leads(step.now, report)) {
      // An elector releases once it has stopped leading, so its process may stay.
      resigned_ = true;
      step.actions.emplace_back(with_holder(step, waiting, "", released_duration));
      return true;
    }
    if (!holder->empty() && !campaigns_ && situation.may_campaign && report.state == State::running &&
        is_claim(*waiting.request.write) && election_.use_identity(*holder)) {
      campaigns_ = true;
      resigned_ = dismissed_ = false;
      leader_ = report.process;
      last_metadata_ = waiting.request.write->metadata;
      election_.add_metadata(last_metadata_);
    }
    return false;
  });

  // Without leasekeeper its Lease would have expired by now, and we must not keep a hung leader in office.
  const bool should_renew = leads(step.now, report) && report.state == State::running;
  if (!std::exchange(should_renew_, should_renew) || !should_renew) {
    last_heard_ = step.now;
    rounds_.on_paused(step.now);
  }
  return should_renew && step.due_or_wake(last_heard_ + situation.duration) &&
         !std::exchange(dismissed_, true);
}

void LeaseAnswers::respond(Step& step, const Situation& situation) {
  std::erase_if(waiting_, [&](const Waiting& waiting) {
    auto response = situation.passes_all    ? Respond{waiting.request.id}
                    : election_.term()      ? answer_leader(step, waiting, situation)
                    : waiting.request.write ? answer_standby_write(step, waiting, situation)
                                            : answer_standby_read(step, waiting, situation);
    if (!response) return false;
    invariant(!response->lease || response->lease->holder.empty() || leads(step.now, situation.report),
              "a controller is told that it leads only under a permit");
    step.actions.emplace_back(std::move(*response));
    return true;
  });
}

std::optional<Respond> LeaseAnswers::answer_leader(Step& step, const Waiting& waiting,
                                                   const Situation& situation) {
  const auto* holder = waiting.new_holder();
  if (waiting.process != leader_ ||
      (holder != nullptr && !holder->empty() && *holder != election_.identity())) {
    return Respond{.id = waiting.request.id, .conflict = election_.identity() + " holds the Lease"};
  }
  // It waits for the permit: to be confirmed, or to be renewed.
  if (!leads(step.now, situation.report)) return std::nullopt;

  if (const auto& write = waiting.request.write) {
    last_heard_ = step.now;
    rounds_.on_renewal(step);
    // Only a change is passed on, or the controller's copy would put back whatever somebody else removes.
    if (std::exchange(last_metadata_, write->metadata) != write->metadata)
      election_.add_metadata(write->metadata);
  }
  return with_holder(step, waiting, election_.identity(), situation.duration);
}

// A read is held until the Lease comes free, for as long as the request's own timeout allows. An elector that
// is waiting for that reply takes over at once, where one that polls would take seconds.
std::optional<Respond> LeaseAnswers::answer_standby_read(Step& step, const Waiting& waiting,
                                                         const Situation& situation) const {
  Respond pass_on{waiting.request.id};
  const auto& view = election_.view();
  if (!view.held() || !situation.may_campaign || !situation.understood || !waiting.in_touch) return pass_on;

  // Holding has kept renewals from the elector, whose own count would therefore end late. Its write is ours
  // to judge.
  if (step.due_or_wake(election_.takeover_time()) && view.record()->holder != election_.identity()) {
    return with_holder(step, waiting, "", released_duration);
  }
  const Duration timeout = waiting.request.timeout;
  const bool holds = view.record()->holder != election_.identity() && calls_.latency() < timeout / 20 &&
                     !step.due_or_wake(waiting.since + std::min(timeout * 9 / 10, timings_.lease_duration));
  return holds ? std::nullopt : std::optional(pass_on);
}

std::optional<Respond> LeaseAnswers::answer_standby_write(Step& step, const Waiting& waiting,
                                                          const Situation& situation) const {
  const auto* holder = waiting.new_holder();
  const auto& view = election_.view();
  const auto refuse = [&](const std::string& why) {
    return Respond{.id = waiting.request.id, .conflict = why};
  };
  if (holder == nullptr) return Respond{waiting.request.id};
  if (holder->empty() && view.known()) {
    // client-go 1.34 may release a Lease that has gone to its successor.
    const bool anothers = view.held() && view.record()->holder != election_.identity();
    return anothers ? refuse(view.record()->holder + " holds the Lease") : Respond{waiting.request.id};
  }
  if (!is_claim(*waiting.request.write)) return Respond{waiting.request.id};
  // The controller may have a permission that the keeper's calls lack, such as patch. It then elects
  // unprotected.
  if (campaigns_ && calls_.refusal() && !calls_.writing()) return Respond{waiting.request.id};

  const auto& report = situation.report;
  if (waiting.process && waiting.process != report.process) return refuse("its process has ended");
  if (report.alive() && !situation.may_campaign) return refuse("this replica lets others go first for now");

  const Duration timeout = waiting.request.timeout;
  const Time limit = waiting.since + (timeout > 0s ? timeout * 4 / 5 : timings_.renew_deadline / 2);
  if (campaigns_ && view.known() && !is_ahead(waiting.request) && !calls_.writing() &&
      election_.takeover_time() > limit) {
    return refuse(view.held() ? view.record()->holder + " holds the Lease"
                              : "its last holder may still be running");
  }
  if (step.due_or_wake(limit)) return refuse("the Lease could not be acquired in time");
  return std::nullopt;
}

Respond LeaseAnswers::with_holder(Step& step, const Waiting& waiting, const std::string& holder,
                                  Duration duration) const {
  // A keeper that has restarted in an outage has a term, but no record.
  const auto& base = election_.view().record();
  const auto time = step.calendar.format(step.now);
  return {waiting.request.id, LeaseWrite{.base = base,
                                         .holder = holder,
                                         .duration = duration,
                                         .term = election_.term() ? election_.term()->number : base->term,
                                         .renew_time = time,
                                         .acquire_time = base ? base->acquire_time : time,
                                         .annotations = base ? base->annotations : Annotations{}}};
}

}  // namespace leasekeeper
