#pragma once

#include <string>
#include <string_view>

#include "core/lease.h"
#include "core/messages.h"

namespace leasekeeper {

enum class Certainty {
  proof,      // No healthy program shows this.
  warning,    // It will be proof if it lasts.
  suspicion,  // A healthy program can show the same.
};
std::string_view name(Certainty certainty);

// What a restart waits for.
enum class Urgency {
  in_turn,         // The replica may be serving, and nobody has asked for this check. It is a last resort.
  when_api_works,  // A new process could not start before.
  at_once,
};

// A reason to restart the controller.
struct Finding {
  Certainty certainty = Certainty::proof;
  Urgency urgency = Urgency::in_turn;
  std::string subject;   // a collection, a Lease, a queue or a flag
  Time since;            // when the evidence began
  std::string evidence;  // in words, for people alone
  StartReason reason = StartReason::stuck;
  std::string_view kind;  // the name of its detector
};

// How long ago, in whole seconds.
inline std::string format_since(Time since, Time now) {
  return format_duration(std::chrono::floor<std::chrono::seconds>(now - since));
}

}  // namespace leasekeeper
