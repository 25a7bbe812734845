#include "core/reporting/transitions.h"

namespace leasekeeper {
namespace {

using Kind = Decision::Kind;
using State = ControllerState;

std::string controller(const Report& report) {
  return "the controller (pid " + std::to_string(report.pid) + ")";
}

void report_ending(Step& step, const Report& report) {
  const auto status =
      report.exit_status == unknown_status ? "" : ", with status " + std::to_string(report.exit_status);
  switch (report.ending) {
    case Ending::exited:
      // Only the kubelet knows whether it told the container to stop.
      if (report.quitting == unknown_status) return step.decide(Kind::exited, "the controller has exited");
      return step.decide(report.exit_status == 0 ? Kind::exited : Kind::crashed,
                         "the controller exited by itself" + status);
    case Ending::stopped: return step.decide(Kind::exited, "the controller has stopped" + status);
    case Ending::unrunnable:
      return step.decide(Kind::misconfigured,
                         "the controller's command cannot be run: the shim's log names the cause");
    case Ending::expired:
      return step.decide(
          Kind::killed,
          step.now < report.until
              ? "the pause outlasted --max-outage, or could not be confirmed; a fresh process follows it"
              : "the Lease could not be renewed in time; a fresh process follows once it is");
    case Ending::revoked:
      return step.decide(Kind::killed, "the controller's term is over, so it never runs again");
  }
}

void report_pause(Step& step, const Report& report, std::string_view cause) {
  if (cause.empty() || step.now >= report.until) cause = "deadline";
  const char* why = cause == "deadline"    ? " is paused: the Lease was not renewed by the deadline"
                    : cause == "requested" ? " is paused on request"
                                           : " is paused to take load off the API server";
  step.decide(Kind::paused, controller(report) + why, cause);
}

}  // namespace

void report_transition(Step& step, const Report& before, Time since, const Report& report,
                       std::string_view pause_cause) {
  if (before.state == State::absent) {
    if (report.alive())
      step.decide(Kind::following, controller(report) + " is already " + std::string(name(report.state)));
    return;
  }

  const bool new_process = report.process != before.process;
  if (new_process) {
    const auto reason = name(report.reason);
    const auto what = report.state == State::starting ? "--before-start" : controller(report);
    // Where standbys run too, a first start owes nothing to an election.
    const bool is_first = report.reason == StartReason::elected && !report.term;
    step.decide(Kind::started, what + " is started" + (is_first ? "" : "; reason: " + std::string(reason)),
                reason);
  } else if (report.state == State::running && before.state != State::paused && report.pid != before.pid) {
    step.decide(Kind::started, controller(report) + " is started, after --before-start");
  }
  if (report.quitting && !before.quitting && report.alive()) {
    step.decide(Kind::stopping, "the shim is shutting down, and stops " + controller(report) + " first");
  }

  if (report.state == before.state && !new_process) return;
  if (report.state == State::stopped) report_ending(step, report);
  if (report.state == State::paused) report_pause(step, report, pause_cause);
  if (report.state == State::running && before.state == State::paused && !new_process) {
    step.decide(Kind::resumed, controller(report) + " carries on after " + format_duration(step.now - since) +
                                   ": nobody else has led");
  }
}

}  // namespace leasekeeper
