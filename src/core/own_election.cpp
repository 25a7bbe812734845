#include "core/own_election.h"

#include "core/invariant.h"

namespace leasekeeper {

OwnElection::OwnElection(const Parts& parts, const Step& step)
    : Leadership(parts), candidate_(parts.settings, {}, [this, &step](const auto& base, auto term) {
        auto annotations = report(step, base, term, identity());
        rollout_.annotate(annotations);
        return annotations;
      }) {
  parts.pressure.follow(&candidate_.calls);
}

void OwnElection::on(Step& step, const Event& event) {
  if (const auto* answer = std::get_if<Answer>(&event)) candidate_.on_answer(step, *answer, parts_.pressure);
  if (const auto* change = std::get_if<WatchEvent>(&event)) election_.on_event(step, *change);
  if (const auto* report = std::get_if<Report>(&event);
      report != nullptr && report->term && !parts_.shim.connected())
    election_.adopt(step, *report->term, report->until);
  if (std::holds_alternative<ShimLost>(event) && needs_permit() && !parts_.shim.stopped())
    election_.abandon(step, shim_is_gone);
}

Supervisor::Situation OwnElection::prepare(Step& step) {
  auto& supervisor = parts_.supervisor;
  const auto& report = parts_.shim.report();
  const auto& record = election_.view().record();
  candidate_.take_requests(step, supervisor);
  if (needs_permit() && supervisor.outlasts_kill(step)) election_.abandon(step, outlasted_kill);
  if (!needs_permit() && record && belongs_to_another_election(*record)) supervisor.leave_lease_alone();

  if (rollout_.advance(
          step, {.record = record,
                 .identity = identity(),
                 .leads = term().has_value(),
                 .running = report.state == ControllerState::running && parts_.pressure.api_works(step.now),
                 .ready = parts_.findings.seen().probes.ready(),
                 .recent_failures = supervisor.budget().recent_failures(step.now)})) {
    supervisor.yield();
  }
  return {report, term(), !step.due_or_wake(election_.deadline()), candidate_.pause_is_requested(report),
          candidate_.another_leads()};
}

void OwnElection::advance(Step& step, DesiredState& desired) {
  const auto& shim = parts_.shim;
  const bool campaign = parts_.supervisor.campaigns(step.now);
  // The Lease is renewed for as long as the controller takes to stop.
  const bool keep_term = needs_permit() ? shim.connected() && (campaign || shim.report().alive()) : campaign;
  election_.advance(step,
                    {campaign, keep_term, candidate_.requests.needs_write(), rollout_.asks_for_handover()},
                    confirmed(step.now));

  // After the election has moved, which may have ended the term or shortened the permit.
  const auto& view = election_.view();
  desired.term = term();
  desired.holder = candidate_.holder(step.now);
  desired.transitions = term() ? term()->number : view.record() ? view.record()->term : 0;
  step.wake_at(view.expiry());  // when the holder is no longer known
  if (!needs_permit()) return;
  if (term()) desired.permit = {election_.deadline(), election_.deadline() + parts_.settings.timings.grace()};

  for (const auto& action : step.actions) {
    const auto* call = std::get_if<Call>(&action);
    const bool releases =
        call != nullptr && call->target == Target::lease && call->write && call->write->holder.empty();
    invariant(!releases || shim.stopped(), "a release follows a confirmed stop");
  }
}

ShimLink::Confirmed OwnElection::confirmed(Time now) const {
  return needs_permit() ? parts_.shim.confirmed(now) : ShimLink::Confirmed{};
}

void OwnElection::describe(Time now, Status& status) const {
  candidate_.describe(now, status);
  if (parts_.settings.policy().ready_without_controller && parts_.shim.connected())
    status.why_not_ready = why_not_ready(now, status.why_not_ready);
}

std::string_view OwnElection::why_not_ready(Time now, std::string_view why_not_serving) const {
  const auto& settings = parts_.settings;
  if (!confirmed(now).responsive) return "the shim does not answer";
  const std::string_view why_unproven =
      rollout_.may_be_ready() ? "" : "its revision has not led healthily yet";
  if (term()) {
    if (!why_not_serving.empty()) return why_not_serving;
    if (now >= election_.deadline()) return "the Lease was not renewed by the deadline";
    // A leader behind a Service cannot wait for its revision to be proven: nobody else serves meanwhile.
    return settings.label_pod || settings.ready_when == ReadyWhen::leading ? "" : why_unproven;
  }

  // A standby that could not take over, or whose controller would not work, must hold a rollout up.
  if (!parts_.supervisor.campaigns(now)) return "it lets other replicas go first";
  if (!election_.view().known()) return "it has not read the Lease yet";
  if (candidate_.calls.refusal() || candidate_.calls.cannot_write()) return "it cannot write the Lease";
  return parts_.supervisor.budget().gave_up_recently(now) ? "its controller ran out of restarts"
                                                          : why_unproven;
}

void OwnElection::add_problems(Time now, std::vector<Problem>& problems) const {
  const bool awaits_start =
      needs_permit() && term() && parts_.shim.report().state == ControllerState::stopped;
  candidate_.add_problems(now, awaits_start, problems);
  if (parts_.supervisor.leaves_lease_alone()) {
    problems.push_back({Problem::Reason::lease_shared,
                        "the Lease " + parts_.settings.lease +
                            " is another election's, probably the controller's own, so the keeper "
                            "leaves it alone: give --lease another name, and this one as --watch-lease"});
  }
}

}  // namespace leasekeeper
