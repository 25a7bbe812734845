#include <algorithm>
#include <array>

#include "core/proxy/keeping_reason.h"

namespace leasekeeper {
namespace {

struct Words {
  KeepingReason reason;
  std::string_view name, text;
};

using enum KeepingReason;
constexpr std::array all{
    Words{elector, "elector", "its elector is one that exits when it loses"},
    Words{exits_on_loss, "exits-on-loss", "the controller has been seen to exit when it loses it"},
    Words{named, "named", "--lease names it"},
    Words{every_election, "every-election", "--on-deadline asks for that"},
    Words{pass, "pass", "--on-deadline is pass"},
    Words{other_namespace, "other-namespace", "--namespace names another namespace"},
    Words{refused_flag, "refused-flag", "leasekeeper only observes, since one of its settings was refused"},
    Words{observe_only, "observe-only", "leasekeeper only observes (--observe-only)"},
    Words{no_shim, "no-shim", "no shim runs in the controller's container"},
    Words{too_many, "too-many", "256 other Leases are kept, which is the limit"},
    Words{opaque_writes, "opaque-writes", "the keeper cannot answer its writes"},
    Words{no_exit_seen, "no-exit-seen", "the controller has not been seen to exit when it loses it"},
    Words{may_be_lock, "may-be-lock", "the controller has not acquired and renewed it, so it may be a lock"},
};

}  // namespace

std::string_view name(KeepingReason reason) { return std::ranges::find(all, reason, &Words::reason)->name; }
std::string_view describe(KeepingReason reason) {
  return std::ranges::find(all, reason, &Words::reason)->text;
}

std::optional<KeepingReason> keeping_reason_named(std::string_view text) {
  const auto* found = std::ranges::find(all, text, &Words::name);
  return found != all.end() ? std::optional(found->reason) : std::nullopt;
}

}  // namespace leasekeeper
