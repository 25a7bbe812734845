#include "core/reporting/interruptions.h"

#include <utility>

namespace leasekeeper {
namespace {

using Kind = Decision::Kind;

constexpr std::size_t most_recent = 8;

}  // namespace

void Interruptions::advance(Step& step, const Situation& situation) {
  // A call that waits in a queue looks like an outage, until it is turned away.
  if (pause_ && lapsed_ && (pressure_.calls().is_throttled() || pressure_.calls().refusal()))
    blame_api_server(pause_->what);
  if (const auto* cause = situation.restart_cause; cause != nullptr && !restart_)
    restart_ = {{.kind = "restart", .cause = cause->kind.empty() ? "requested" : std::string(cause->kind)},
                step.now};
  for (auto& action : step.actions) {
    if (auto* decision = std::get_if<Decision>(&action)) on_decision(step, *decision, situation);
  }
  if (situation.stands_by) restart_.reset();
  if (situation.report.state == ControllerState::running) pause_.reset();
}

void Interruptions::on_decision(Step& step, Decision& decision, const Situation& situation) {
  const auto& timings = settings_.timings;
  switch (decision.kind) {
    case Kind::paused: return on_paused(step.now, decision);
    case Kind::braking:
      brake_ = {{.kind = "brake", .cause = "throttled", .priority_level = pressure_.calls().priority_level()},
                step.now};
      return;
    case Kind::holding: hold_ = {{.kind = "hold", .cause = "away"}, step.now}; return;
    case Kind::relisting: {
      std::optional<Open> relist{{{.kind = "relist", .cause = "restore"}, step.now}};
      return end(step, relist, "relisted", decision);
    }
    case Kind::resumed:
      if (!decision.cause.empty())
        return end(step, decision.cause == "brake" ? brake_ : hold_, "released", decision);
      // An elector gives up within a duration of its first failure. The pause may have begun a round early.
      if (pause_ && lapsed_ && situation.exits_on_loss)
        pause_->what.spared_restart = step.now - pause_->since >= timings.margin() + 2 * timings.retry_period;
      return end(step, pause_, "resumed", decision);
    case Kind::killed:
      if (!restart_) {
        restart_ = {pause_ && lapsed_ ? pause_->what : Interruption{.cause = "lease-lost"}, step.now};
        restart_->what.kind = "restart";
      }
      [[fallthrough]];
    case Kind::exited:
    case Kind::crashed: return end(step, pause_, "replaced", decision);
    case Kind::started: return end(step, restart_, "restarted", decision);
    default: return;
  }
}

void Interruptions::on_paused(Time now, Decision& decision) {
  pause_ = {{.kind = "pause", .cause = "requested"}, now};
  lapsed_ = decision.cause == "deadline";
  if (decision.cause == "requested") return;
  blame_api_server(pause_->what);
  decision.reason += "; " + pause_->what.describe_cause();
}

void Interruptions::blame_api_server(Interruption& interruption) const {
  const auto& calls = pressure_.calls();
  const bool is_throttled = calls.is_throttled() || brake_ || pressure_.level() == PressureLevel::throttled;
  const bool is_slow =
      pressure_.level() == PressureLevel::slow || calls.lasting_latency() > settings_.slow_latency;
  interruption.cause = calls.refusal() ? "refused" : is_throttled ? "throttled" : is_slow ? "slow" : "away";
  interruption.priority_level = interruption.cause == "throttled" ? calls.priority_level() : "";
}

void Interruptions::end(const Step& step, std::optional<Open>& open, const char* outcome,
                        Decision& decision) {
  if (!open) return;
  auto& ended = decision.interruption.emplace(std::move(open->what));
  ended.time = step.calendar.format(step.now);
  ended.length = step.now - open->since;
  ended.outcome = outcome;
  open.reset();

  // These two say the rest themselves.
  const bool says_length = ended.outcome == "resumed" || ended.outcome == "relisted";
  decision.reason += " (" + (says_length ? "" : ended.kind + " of " + format_duration(ended.length) + "; ") +
                     "cause: " + ended.cause +
                     (ended.priority_level.empty() ? "" : " in the priority level " + ended.priority_level) +
                     (ended.spared_restart ? "; with no keeper it would have exited)" : ")");
  decision.facts[annotation::interruptions] = recent_.emplace_back(ended.line());
  if (recent_.size() > most_recent) recent_.pop_front();
}

void Interruptions::annotate(Annotations& annotations) const {
  annotations.erase(annotation::interruptions);
  for (const auto& line : recent_) {
    auto& all = annotations[annotation::interruptions];
    all += (all.empty() ? "" : "\n") + line;
  }
}

}  // namespace leasekeeper
