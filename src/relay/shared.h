#pragma once

#include <map>

#include "core/actions.h"
#include "relay/brake_line.h"
#include "relay/call_notes.h"
#include "relay/counts.h"
#include "relay/pool.h"
#include "relay/relists.h"

namespace leasekeeper::relay {

class ApiCall;

// What the calls through one relay have in common.
struct Shared {
  Budget budget;
  std::map<std::uint64_t, ApiCall*> calls;  // by number; their connections own them
  std::uint64_t last_number = 0;

  std::optional<WriteGate> gate;  // none until the keeper has sent one
  int writes_in_flight = 0;       // sent before any drain, and neither answered nor given up

  Duration hold_limit{};  // as in HoldReads
  Relists relists;
  BrakeLine brake_line;

  Counts counts;
  RelayTraffic traffic;
  RelayNotes notes;
  RefusedTokens refused_tokens;
  std::map<std::string, int> troubles;  // for the log: what has happened to requests, and to how many

  std::function<void(Event)> tell_keeper;
  std::function<bool()> evict_stranger;  // false if there is none
  Pool* pool = nullptr;
};

}  // namespace leasekeeper::relay
