// The words that logs, /status, metrics and annotations use. They are part of the interface.

#include "core/api/pressure.h"
#include "core/findings/finding.h"
#include "core/reporting/decision.h"
#include "core/reporting/problem.h"
#include "core/settings.h"

namespace leasekeeper {

std::string_view name(Mode mode) {
  switch (mode) {
    case Mode::exclusive: return "exclusive";
    case Mode::always_on: return "always-on";
    case Mode::proxy: return "proxy";
  }
  return "";
}

Mode mode_named(std::string_view text) {
  for (const Mode mode : {Mode::always_on, Mode::proxy}) {
    if (text == name(mode)) return mode;
  }
  return Mode::exclusive;
}

std::string_view name(StartReason reason) {
  switch (reason) {
    case StartReason::elected: return "elected";
    case StartReason::crashed: return "crashed";
    case StartReason::stuck: return "stuck";
    case StartReason::outage: return "outage";
    case StartReason::requested: return "requested";
  }
  return "";
}

std::string_view name(ControllerState state) {
  switch (state) {
    case ControllerState::absent: return "absent";
    case ControllerState::stopped: return "stopped";
    case ControllerState::starting: return "starting";
    case ControllerState::running: return "running";
    case ControllerState::paused: return "paused";
    case ControllerState::stopping: return "stopping";
  }
  return "";
}

std::string_view name(PressureLevel level) {
  switch (level) {
    case PressureLevel::healthy: return "healthy";
    case PressureLevel::slow: return "slow";
    case PressureLevel::throttled: return "throttled";
    case PressureLevel::unreachable: return "unreachable";
  }
  return "";
}

std::string_view name(Certainty certainty) {
  switch (certainty) {
    case Certainty::proof: return "proof";
    case Certainty::warning: return "warning";
    case Certainty::suspicion: return "suspicion";
  }
  return "";
}

std::string_view name(Problem::Reason reason) {
  switch (reason) {
    case Problem::Reason::long_wait: return "long-wait";
    case Problem::Reason::lease_refused: return "lease-refused";
    case Problem::Reason::unprotected: return "unprotected";
    case Problem::Reason::lease_shared: return "lease-shared";
    case Problem::Reason::paused: return "paused";
    case Problem::Reason::crash_loop: return "crash-loop";
    case Problem::Reason::stuck: return "stuck";
  }
  return "";
}

namespace {

struct Heading {
  std::string_view name;
  enum class Type { normal, warning } type;
};

Heading heading_of(Decision::Kind kind) {
  using Kind = Decision::Kind;
  using enum Heading::Type;
  switch (kind) {
    case Kind::elected: return {"Elected", normal};
    case Kind::deposed: return {"Deposed", warning};
    case Kind::released: return {"Released", normal};
    case Kind::following: return {"Following", normal};
    case Kind::started: return {"Started", normal};
    case Kind::exited: return {"Exited", normal};
    case Kind::crashed: return {"Exited", warning};
    case Kind::crash_loop: return {"CrashLoop", warning};
    case Kind::paused: return {"Paused", warning};
    case Kind::resumed: return {"Resumed", normal};
    case Kind::stopping: return {"Stopping", normal};
    case Kind::killed: return {"Killed", warning};
    case Kind::stuck: return {"Stuck", warning};
    case Kind::suspected: return {"Suspected", warning};
    case Kind::relisting: return {"Relisting", warning};
    case Kind::holding: return {"Holding", warning};
    case Kind::braking: return {"Braking", warning};
    case Kind::watch_ended: return {"WatchEnded", warning};
    case Kind::yielded: return {"Yielded", warning};
    case Kind::evicting: return {"Evicting", warning};
    case Kind::stretched: return {"Stretched", normal};
    case Kind::shrunk: return {"Shrunk", normal};
    case Kind::pressure_changed: return {"PressureChanged", normal};
    case Kind::waiting: return {"Waiting", warning};
    case Kind::blocked: return {"Blocked", warning};
    case Kind::unprotected: return {"Unprotected", warning};
    case Kind::observed: return {"Observed", normal};
    case Kind::watching: return {"Watching", normal};
    case Kind::keeping: return {"Keeping", normal};
    case Kind::misconfigured: return {"Misconfigured", warning};
    case Kind::keeper_failed: return {"KeeperFailed", warning};
  }
  return {};
}

}  // namespace

std::string_view name(Decision::Kind kind) { return heading_of(kind).name; }
bool is_warning(Decision::Kind kind) { return heading_of(kind).type == Heading::Type::warning; }

}  // namespace leasekeeper
