#include "keeper/journal.h"

#include "base/log.h"

namespace leasekeeper::keeper {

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
