#pragma once

#include <optional>
#include <string_view>

namespace leasekeeper {

// Why a Lease is kept, or only watched.
enum class KeepingReason {
  // Kept, because the controller would exit if it lost.
  elector,
  exits_on_loss,
  named,
  every_election,
  // Watched, whatever the controller does.
  pass,
  other_namespace,
  refused_flag,
  observe_only,
  no_shim,
  too_many,
  // Watched, for what it has done so far.
  opaque_writes,
  no_exit_seen,
  may_be_lock,
};

std::string_view name(KeepingReason reason);
std::string_view describe(KeepingReason reason);  // to follow "because"
std::optional<KeepingReason> keeping_reason_named(std::string_view text);

}  // namespace leasekeeper
