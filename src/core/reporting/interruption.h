#pragma once

#include <vector>

#include "core/lease.h"

namespace leasekeeper {

// A time in which the keeper held the controller up, once it is over. It is a line of
// annotation::interruptions.
struct Interruption {
  static std::vector<Interruption> read(const Annotations& annotations);
  std::string line() const;
  std::string describe_cause() const;

  std::string time;  // RFC 3339, of its end
  std::string kind;  // pause, brake, hold, relist or restart
  std::string
      cause;  // away, slow, throttled, refused, requested, restore, lease-lost, or the kind of a finding
  Duration length{};
  std::string outcome;          // resumed, replaced, released, relisted or restarted
  bool spared_restart = false;  // With no keeper the controller would certainly have exited.
  std::string priority_level;   // its UID, where it was throttled
};

}  // namespace leasekeeper
