#include "core/verdicts/verdicts.h"

#include <utility>

#include "core/leadership.h"

namespace leasekeeper {
namespace {

constexpr int most_restarts_in_a_row = 2;
constexpr Duration restart_has_helped = 1h;  // if the same evidence takes longer to come back

std::size_t index(Stuck verdict) { return static_cast<std::size_t>(verdict); }

}  // namespace

void Verdicts::on(Step& step, const Event& event) {
  if (!is_on()) return;
  if (const auto* calls = std::get_if<RelayNotes>(&event)) {
    // The relay sends them in batches, so some may be of a process that has gone.
    for (const auto& note : calls->watches) {
      if (note.at > forgotten_at_) watches_.on_note(step.now, note);
    }
    for (const auto& token : calls->tokens) tokens_.on_replies(step, token);
  } else if (const auto* request = std::get_if<LeaseRequest>(&event)) {
    campaigns_.on_request(*request);
  } else if (const auto* ended = std::get_if<LeaseResult>(&event)) {
    campaigns_.on_call_over(step.now, ended->request.id);
  } else if (const auto* gone = std::get_if<LeaseRequestGone>(&event)) {
    campaigns_.on_call_over(step.now, gone->id);
  } else if (const auto* seen = std::get_if<CollectionSeen>(&event)) {
    watches_.on_seen(step, *seen);
  } else if (const auto* answer = std::get_if<Answer>(&event)) {
    campaigns_.on_answer(step.now, *answer);
    tokens_.on_answer(*answer);
  } else if (const auto* result = std::get_if<ProbeResult>(&event)) {
    queues_.on_result(step, *result);
  }
}

void Verdicts::advance(Step& step, const Report& report, const Leadership& leadership) {
  if (!is_on()) return;
  // In the hook form a process makes its first calls before its shim reports, so only an end forgets.
  const auto process = report.alive() ? report.process : 0;
  if (const auto last = std::exchange(process_, process); last != 0 && last != process) forget_process(step);

  const auto level = pressure_.level();
  stopwatch_.run(step.now, report.state == ControllerState::running && level == PressureLevel::healthy);
  if (level == PressureLevel::unreachable) stopwatch_.start_over(step.now);

  leadership.for_each_lease([&](const LeaseName& lease, const LeaseEvidence& evidence, bool is_kept) {
    if (const auto term = campaigns_.observe(step.now, lease, evidence, is_kept, report))
      watches_.on_won_again(step.now, term->won_at, term->renewed_at);
  });

  // A stale token comes first, since it would explain the others.
  std::array findings{tokens_.finding(step.now), campaigns_.advance(step),
                      watches_.advance(step, campaigns_.lost_term()), queues_.advance(step)};
  const auto first = std::ranges::find_if(findings, [](const auto& one) { return one.has_value(); });
  announce(step, first != findings.end() ? std::move(*first) : std::nullopt);
}

void Verdicts::forget_process(Step& step) {
  forgotten_at_ = step.now;
  watches_.forget(step);
  campaigns_.forget(step);
  tokens_.forget(step);
  queues_.forget(step);
}

void Verdicts::announce(Step& step, std::optional<Finding> finding) {
  if (finding && finding_ && finding->verdict == finding_->verdict &&
      finding->only_warns == finding_->only_warns)
    return;
  finding_ = std::move(finding);
  if (!finding_) return;
  auto& restarts = restarts_[index(finding_->verdict)];
  if (finding_->since > restarts.last + restart_has_helped) restarts.in_a_row = 0;
  restarts_do_not_help_ = restarts.in_a_row >= most_restarts_in_a_row;
  step.decide(Decision::Kind::stuck, finding_->evidence, verdict_names[index(finding_->verdict)]);
}

void Verdicts::on_restart(Time now) {
  if (!finding_) return;
  auto& restarts = restarts_[index(finding_->verdict)];
  restarts = {restarts.in_a_row + 1, now};
}

std::optional<Problem> Verdicts::problem() const {
  if (!finding_ || (calls_for_restart() && !settings_.observe_only)) return std::nullopt;
  const auto* remedy =
      settings_.observe_only ? "; leasekeeper only observes, so restart it yourself"
      : restarts_do_not_help_
          ? "; two restarts did not help, so read its output, or give --stuck-after=0 if it is meant to do "
            "that"
          : "; it is restarted after an hour, so raise --max-reconcile-time if its work takes that long";
  return Problem{Problem::Reason::stuck, finding_->evidence + remedy};
}

}  // namespace leasekeeper
