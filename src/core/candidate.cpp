#include "core/candidate.h"

#include <utility>

namespace leasekeeper {

Candidate::Candidate(const Settings& settings, LeaseName lease, Election::Annotator annotate)
    : settings(settings),
      calls(settings.timings, std::move(lease)),
      election(settings, calls, [this, annotate = std::move(annotate)](const auto& base, auto term) {
        auto annotations = annotate(base, term);
        if (!term) return annotations;
        requests.tidy(annotations, *term);
        annotations[annotation::reported_by] = election.identity();
        return annotations;
      }) {}

void Candidate::on_answer(Step& step, const Answer& answer, Pressure& pressure) {
  const auto call = calls.finish(step, answer);
  if (call) {
    if (&calls == &pressure.calls()) pressure.on_lease_call(step.now, call->sent, answer.reply.outcome);
    election.on_answer(step, *call, answer.reply);
  } else {
    election.on_watch_end(step, answer);
  }
}

void Candidate::take_requests(Step& step, Supervisor& supervisor) {
  const auto request = requests.advance(step, election.view().record(), election.term());
  if (request == Requests::Kind::restart) supervisor.restarter.request(step.now);
  if (request == Requests::Kind::step_down) supervisor.step_down(step);
}

bool Candidate::pause_is_requested(const Report& report) const {
  return election.view().known() ? requests.pause_stands() : report.state == ControllerState::paused;
}

bool Candidate::another_leads() const {
  return election.view().held() && election.view().record()->holder != election.identity();
}

std::string_view Candidate::holder(Time now) const {
  if (election.term()) return now < election.deadline() ? std::string_view(election.identity()) : "";
  return another_leads() && now < election.view().expiry()
             ? std::string_view(election.view().record()->holder)
             : "";
}

void Candidate::describe(Time now, Status& status) const {
  const auto& view = election.view();
  status.identity = election.identity();
  status.leader = election.term().has_value();
  status.leading = election.deadline() > now;
  status.holder = holder(now);
  status.term = view.record() ? view.record()->term : 0;
  status.lease_duration = view.duration();
  if (election.term() && election.renewed_at() > Time{}) {
    status.renewal_age = now - election.renewed_at();
  } else if (view.held()) {
    status.renewal_age = now - view.changed_at();
  }
}

void Candidate::add_problems(Time now, bool nobody_works, std::vector<Problem>& problems) const {
  using Reason = Problem::Reason;
  const auto& view = election.view();
  const auto& timings = settings.timings;
  if (!election.term() && view.held() && view.duration() > timings.longest_usual_wait() &&
      now >= view.changed_at() + timings.lease_duration && !calls.failing(now)) {
    problems.push_back({Reason::long_wait, describe_long_lease(*view.record()) + "; " +
                                               long_lease_remedy(settings.lease, timings)});
  } else if (nobody_works && requests.pause_stands() && view.record()) {
    problems.push_back(
        {Reason::long_wait, "no controller works until the requested pause ends at " +
                                std::string(view.record()->annotation_value(annotation::pause)) +
                                "; `leasekeeper resume` ends it now"});
  }
  if (const auto refusal = calls.refusal()) problems.push_back({Reason::lease_refused, *refusal});
}

}  // namespace leasekeeper
