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
  // The controller holds its own election through the relay, and the keeper answers it.
  bool answers_election;
};

constexpr Policy policy_of(Mode mode) {
  switch (mode) {
    case Mode::exclusive:
      return {.only_leader_runs = true,
              .needs_permit = true,
              .signals_whole_tree = true,
              .ready_without_controller = true};
    case Mode::proxy: return {.needs_permit = true, .signals_whole_tree = true, .answers_election = true};
    case Mode::always_on: return {.rolling_restarts = true};
  }
  return {};
}

}  // namespace leasekeeper
