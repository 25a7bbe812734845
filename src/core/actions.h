#pragma once

#include <optional>
#include <variant>

#include "core/events.h"
#include "core/reporting/decision.h"

// What comes out of the keeper's core.
namespace leasekeeper {

enum class Target {
  lease,
  restart_lock,  // the Lease <lease>-restart
  own_lease,     // --watch-lease
  version,       // GET /version
  readiness,     // GET /readyz
};

// A request to the API server.
struct Call {
  CallId id = 0;
  Target target = Target::lease;
  std::optional<LeaseWrite> write;  // none: a read
  Duration timeout{};
  bool fresh_connection = false;
  LeaseName lease;  // for Target::lease in proxy mode; otherwise it is --lease
  bool is_queued =
      false;  // It has had its turn in the CallQueue, and leaves the main Lease's connection alone.
};

struct Watch {
  CallId id = 0;
  std::uint64_t version = 0;
  Duration timeout{};
  bool fresh_connection = false;
  LeaseName lease;  // as in Call
};

// Asks the API server, with the pod's rights, about something that the controller has asked for.
struct Look {
  enum class For {
    changes,   // whether a collection exists, and when it last changed
    revision,  // the same, but only for its version by a consistent read
    watch,     // whether it may be watched
    document,  // whether the path is served, and which resources it lists
    rights,    // which resources the pod's roles name for listing or watching; it has no collection
  };

  CallId id = 0;
  std::string collection;  // as in WatchNote
  For what = For::changes;
};

// A request to the controller.
struct Probe {
  enum class Kind { startup, liveness, readiness, metrics };

  CallId id = 0;
  Kind kind = Kind::liveness;
  Duration timeout{};
};

struct Cancel {
  CallId id = 0;
};

struct Evict {};

struct Exit {
  bool at_once = false;  // the controller may still run, and our exit is what ends its container
};

// For the relay

// With neither a Lease nor a conflict, the request goes on to the API server.
struct Respond {
  RequestId id;
  std::optional<LeaseWrite> lease;  // the answer is the Lease as this write would leave it
  std::string conflict;             // or a 409 with this message
  // If not 0, the write goes on with this resourceVersion, since the keeper's renewals have outdated its own,
  // and unless it deletes, with an empty annotation::reported_by, which tells other keepers that the holder
  // chose it.
  std::uint64_t rebase = 0;
};

// Which of the controller's writes may reach the API server.
struct WriteGate {
  Time admit_until = long_ago;  // later ones are refused
  Time abort_at = never;        // those that are unanswered then are given up
  std::uint64_t drain = 0;      // if not 0, a WritesDrained is wanted for those that were admitted before
  Time gone_at = long_ago;      // The last leader had gone by then. Connections from before are closed.

  bool operator==(const WriteGate&) const = default;
};

// The keeper's own connection has died without a word, and so may any that has been silent since then.
struct CheckConnections {
  Time silent_since;
};

// While the API server is unreachable, the keeper's own calls try it often enough for the relay too.
struct ServerAway {
  bool away = false;
};

// Breaks a watch off, and drops the events that wait in it.
struct EndWatch {
  std::uint64_t call = 0;  // as in WatchNote
};

// etcd has gone back in time. Every watch is ended, and the next is told that its version has expired unless
// it follows a fresh list.
struct Relist {};

// While a process starts, a read that cannot be sent waits for up to `limit`, as if the server were slow.
struct HoldReads {
  Duration limit{};  // zero: it is not starting
};

// The API server is ready for those that wait.
struct ReleaseReads {};

// The controller's requests crowd its Lease's renewals out of a priority level. Only so many of them are sent
// at once, and the rest wait in the relay.
struct Brake {
  std::string priority_level;  // its UID; empty: the brake is off
  int most_at_once = 0;

  bool operator==(const Brake&) const = default;
};

using Action = std::variant<Call, Watch, Probe, Cancel, DesiredState, Decision, Evict, Exit, Respond,
                            WriteGate, CheckConnections, ServerAway, LeaseMemory, Look, EndWatch, Relist,
                            HoldReads, ReleaseReads, Brake>;

}  // namespace leasekeeper
