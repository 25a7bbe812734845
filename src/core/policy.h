#pragma once

#include <string_view>

namespace leasekeeper {

enum class Mode { exclusive, always_on, proxy };
std::string_view name(Mode mode);
Mode mode_named(std::string_view text);  // exclusive, if no other has that name

// What a mode means. Decisions ask for one of these, and never for the mode.
struct Policy {
  // Who may start. If only the leader, the controller's own election must be off.
  bool only_leader_runs;
  // Whether to pause: the leader works under a permit, is paused when that lapses, and is killed when
  // deposed.
  bool needs_permit;
  // Whom to signal. If only the main process, its children may outlive it.
  bool signals_whole_tree;
  // What is ready: a standby that could take over, or else only a controller that passes its probe.
  bool ready_without_controller;
  // Planned restarts go one replica at a time, under a lock, and one follows a long outage.
  bool rolling_restarts;
  // The controller's calls pass through the keeper, its own election among them.
  bool has_relay;
  // A holder that a Lease names was put there by its own elector, and need not wait for the expiry.
  bool trusts_own_name;
  // It behaves towards rivals and load balancers as the controller's own elector would: it tries no more
  // often, and gives a holder that was cut off no more time.
  bool paces_like_stock;

  bool runs_as_standby() const { return needs_permit && !only_leader_runs; }
};

constexpr Policy policy_of(Mode mode) {
  switch (mode) {
    case Mode::exclusive:
      return {.only_leader_runs = true,
              .needs_permit = true,
              .signals_whole_tree = true,
              .ready_without_controller = true};
    case Mode::proxy:
      return {.needs_permit = true,
              .signals_whole_tree = true,
              .has_relay = true,
              .trusts_own_name = true,
              .paces_like_stock = true};
    case Mode::always_on: return {.rolling_restarts = true};
  }
  return {};
}

}  // namespace leasekeeper
