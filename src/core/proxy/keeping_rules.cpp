// When a Lease is kept: it is an election, and the controller would exit if it lost.
#include "core/proxy/proxied_lease.h"

namespace leasekeeper {

std::string_view ProxiedLease::why_pausing_is_better() const {
  const auto& given = around_.settings;
  if (evidence_.has_elector()) return "its elector is one that exits when it loses";
  if (evidence_.habit().exits()) return "the controller has been seen to exit when it loses it";
  if (given.lease == name_.name) return "--lease names it";
  return given.lease.empty() && given.keeping == Keeping::every_election ? "--on-deadline asks for that" : "";
}

// A Lease that is not known for an election is followed once it is acquired, and kept from its first renewal
// on.
bool ProxiedLease::has_earned_keeping() const {
  const bool may_be_election =
      evidence_.is_election() || (evidence_.holds() && evidence_.tenure()->duration > 0s);
  return may_be_election && !why_pausing_is_better().empty();
}

std::string_view ProxiedLease::why_keeping_is_barred() const {
  const auto& given = around_.settings;
  if (given.keeping == Keeping::none) return "--on-deadline is pass";
  if (!given.given_namespace.empty() && given.given_namespace != name_.namespace_name)
    return "--namespace names another namespace";
  if (!given.refused_flag.empty()) return "leasekeeper only observes, since one of its settings was refused";
  if (given.observe_only) return "leasekeeper only observes (--observe-only)";
  if (around_.shim_is_missing) return "no shim runs in the controller's container";
  return state_ == State::watched && around_.followed >= most_followed
             ? "256 other Leases are kept, which is the limit"
             : "";
}

}  // namespace leasekeeper
