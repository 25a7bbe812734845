#include "keeper/journal.h"

#include "base/log.h"

namespace leasekeeper::keeper {

bool is_warning(Decision::Kind kind) {
  using Kind = Decision::Kind;
  switch (kind) {
    case Kind::deposed:
    case Kind::crashed:
    case Kind::crash_loop:
    case Kind::blocked:
    case Kind::unprotected:
    case Kind::paused:
    case Kind::killed:
    case Kind::stuck:
    case Kind::suspected:
    case Kind::relisting:
    case Kind::holding:
    case Kind::braking:
    case Kind::watch_ended:
    case Kind::yielded:
    case Kind::evicting:
    case Kind::waiting:
    case Kind::keeper_failed:
    case Kind::misconfigured: return true;
    case Kind::observed:
    case Kind::watching:
    case Kind::keeping:
    case Kind::elected:
    case Kind::released:
    case Kind::following:
    case Kind::started:
    case Kind::exited:
    case Kind::resumed:
    case Kind::stopping:
    case Kind::stretched:
    case Kind::shrunk:
    case Kind::pressure_changed: return false;
  }
  return false;
}

void Journal::record(Decision decision) {
  if (!decision.lease.name.empty() && decision.reason.find(decision.lease.text()) == std::string::npos)
    decision.reason += " (" + decision.lease.text() + ")";
  auto level = is_warning(decision.kind) ? log::Level::warn : log::Level::info;
  if (decision.kind == Decision::Kind::misconfigured) level = log::Level::error;
  log::write(level, fmt::format("{}: {}", name(decision.kind), decision.reason));

  if (recent_.size() == remembered) recent_.pop_front();
  recent_.push_back({std::chrono::system_clock::now(), std::move(decision)});
}

}  // namespace leasekeeper::keeper
