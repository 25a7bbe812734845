#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/clock.h"

// What the keeper and the shim say to each other. Each message gives the whole of its sender's state, so
// a newer one may replace an older one that has not been sent yet.
namespace leasekeeper {

// One unbroken period of leadership.
struct Term {
  std::string holder;
  std::string lease_uid;
  std::int32_t number = 0;

  bool operator==(const Term&) const = default;
};

// How long the leader's controller may work. The times are absolute, so a message that is delayed grants no
// more than it did when it was sent.
struct Permit {
  Time until = long_ago;        // the controller may run until then
  Time backstop_at = long_ago;  // it must be frozen or dead by then, even if the shim has to die for that

  bool operator==(const Permit&) const = default;
};

enum class StartReason { elected, crashed, stuck, outage, requested };
enum class Want { run, pause, stop };

// From the keeper to the shim.
struct DesiredState {
  std::uint64_t sequence = 0;
  std::optional<Term> term;  // a process that works under any other term is killed
  Permit permit;
  // The process that `want` is about, counted from 1. Naming the next one starts it.
  std::uint64_t process = 0;
  Want want = Want::run;
  StartReason reason = StartReason::elected;
  std::string holder;  // who leads, and in which term, for the controller's environment
  std::int32_t transitions = 0;
  std::optional<int> quit;    // stop the controller and exit with this code
  bool resigned = false;      // the controller gave the last term up itself, and so runs on as a standby
  bool awaits_api = false;    // a new process could not start either, so the pause so far does not count
  bool asks_program = false;  // for Report::program

  bool operator==(const DesiredState&) const = default;
};

enum class ControllerState { absent, stopped, starting, running, paused, stopping };

enum class Ending {
  exited,      // by itself, or --before-start failed
  unrunnable,  // the command cannot be executed
  stopped,     // as the keeper wanted
  expired,     // the permit ran out
  revoked,     // its term ended
};

// Only a process's parent learns its exit status.
inline constexpr int unknown_status = -1;

// From the shim to the keeper: the observed state.
struct Report {
  std::uint64_t sequence = 0;  // of the last DesiredState that it has applied
  std::optional<Term> term;
  Time until = long_ago;
  ControllerState state = ControllerState::absent;  // stopped: the whole tree is gone
  int pid = 0;
  std::uint64_t process = 0;  // how many have been started
  StartReason reason = StartReason::elected;
  Time started_at = long_ago;
  Ending ending = Ending::exited;           // of the last process, once stopped
  int exit_status = 0;                      // 128 + the signal, if one ended it
  std::optional<std::string> matched_line;  // by --restart-on-log, in this process
  bool campaigns = false;                   // this process runs its own election on our Lease
  std::optional<int> quitting;              // the shim exits with this code once the tree is gone
  std::string program;  // a digest of the files that this process runs, once it has been asked for

  bool operator==(const Report&) const = default;

  bool alive() const { return state != ControllerState::absent && state != ControllerState::stopped; }
  bool may_lead() const { return term || state == ControllerState::stopping; }
  bool is_last() const { return quitting && state == ControllerState::stopped; }
};

std::string_view name(StartReason reason);
std::string_view name(ControllerState state);

}  // namespace leasekeeper
