// The words that logs, /status, metrics and annotations use. They are part of the interface.

#include "core/api/pressure.h"
#include "core/findings/finding.h"
#include "core/reporting/problem.h"
#include "core/settings.h"
#include "core/step.h"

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

std::string_view name(Decision::Kind kind) {
  using Kind = Decision::Kind;
  switch (kind) {
    case Kind::elected: return "Elected";
    case Kind::deposed: return "Deposed";
    case Kind::released: return "Released";
    case Kind::following: return "Following";
    case Kind::started: return "Started";
    case Kind::exited:
    case Kind::crashed: return "Exited";
    case Kind::crash_loop: return "CrashLoop";
    case Kind::paused: return "Paused";
    case Kind::resumed: return "Resumed";
    case Kind::stopping: return "Stopping";
    case Kind::killed: return "Killed";
    case Kind::stuck: return "Stuck";
    case Kind::suspected: return "Suspected";
    case Kind::relisting: return "Relisting";
    case Kind::holding: return "Holding";
    case Kind::braking: return "Braking";
    case Kind::watch_ended: return "WatchEnded";
    case Kind::yielded: return "Yielded";
    case Kind::evicting: return "Evicting";
    case Kind::stretched: return "Stretched";
    case Kind::shrunk: return "Shrunk";
    case Kind::pressure_changed: return "PressureChanged";
    case Kind::waiting: return "Waiting";
    case Kind::blocked: return "Blocked";
    case Kind::unprotected: return "Unprotected";
    case Kind::observed: return "Observed";
    case Kind::watching: return "Watching";
    case Kind::keeping: return "Keeping";
    case Kind::misconfigured: return "Misconfigured";
    case Kind::keeper_failed: return "KeeperFailed";
  }
  return "";
}

}  // namespace leasekeeper
