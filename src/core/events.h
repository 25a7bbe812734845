#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/lease.h"
#include "core/messages.h"

// What goes into the keeper's core.
namespace leasekeeper {

// Counts up from 1, so a greater id was sent later. 0 is no call.
using CallId = std::uint64_t;

struct Tick {};
struct Shutdown {};
struct ShimLost {};

// Ends every Call and Watch that is not cancelled.
struct Answer {
  CallId id = 0;
  LeaseReply reply;
};

struct WatchEvent {
  CallId id = 0;
  LeaseRecord record;
  bool deleted = false;
};

struct ControllerMetrics {
  struct WorkQueue {
    std::string name;
    double finished = 0;    // items, ever
    double waiting = 0;     // items
    double longest = 0;     // seconds, for which its oldest item has been worked on
    double unfinished = 0;  // the same, summed over its workers
    double workers = 0;     // zero: the page does not say
  };

  double throttled_requests = 0;
  Duration longest_work_item{};
  bool has_work_queues = true;
  bool campaigns = false;  // it has an elector of its own for our Lease
  std::vector<WorkQueue> busy_queues;
};

// Ends every Probe that is not cancelled.
struct ProbeResult {
  CallId id = 0;
  std::optional<std::string> error;  // none: it passed
  ControllerMetrics metrics;
};

// From the relay

struct RequestId {
  std::uint64_t session = 0;
  std::uint64_t number = 0;

  bool operator==(const RequestId&) const = default;
};

// The controller reads or writes a Lease, with credentials that are the keeper's own. It waits for a Respond.
struct LeaseRequest {
  struct Write {
    std::optional<std::string> holder;  // none: a patch that leaves it alone; empty: a release
    Duration duration{};                // zero: not given
    std::string metadata;               // as in MetadataChange
    std::uint64_t version = 0;          // its resourceVersion; zero: not given
    std::string renew_time;             // as the API server would give it back
    bool merges = false;                // so what it leaves out stays
    bool creates = false;
    bool deletes = false;
    std::string opaque;  // why its effect cannot be told from the request; the fields above are then not set
  };

  RequestId id;
  LeaseName lease;
  std::optional<Write> write;
  Duration timeout{};          // zero: not given
  bool from_elector = false;   // its User-Agent ends in /leader-election
  bool may_be_cached = false;  // a read that names a resourceVersion
};

// The client has left without waiting for the Respond.
struct LeaseRequestGone {
  RequestId id;
  LeaseName lease;
};

// Ends every LeaseRequest that was passed on to the API server, also one that got no reply.
struct LeaseResult {
  LeaseRequest request;
  Outcome outcome = Outcome::failed;
  std::optional<LeaseRecord> record;  // from the reply, if that was a Lease. It has no `source`.
};

// Every write from before the WriteGate with this `drain` has been answered or given up.
struct WritesDrained {
  std::uint64_t drain = 0;
};

// What has passed since the last one.
struct RelayTraffic {
  static constexpr Duration valid_for = 1500ms;  // The relay reports twice a second.

  int requests = 0;
  bool throttled = false;
  Duration slowest_get{};
  bool writes = false;      // One other than of a Lease has been made, or is under way.
  bool answered = false;    // The API server has replied to a request.
  bool reads_wait = false;  // as HoldReads asks
  // Of the requests that a Brake could hold: the level that the last reply to one named, and how many have
  // been sent and not answered, or are held.
  std::string priority_level;
  int unanswered = 0;
  int braked = 0;
  std::string lease_level;  // the level that a reply to one of its own Lease calls named
};

// A Lease has been written with another token than the pod's, or in another user's name.
struct StrangersWrite {
  LeaseName lease;
  Time held_until;  // `long_ago` if it has no holder, or does not expire
};

// A moment in one of the controller's lists or watches of a collection, or in a call that asks whether an API
// is there, which counts as a list. A watch of one object has none.
struct WatchNote {
  enum class Kind {
    lists,
    watches,
    opened,  // the watch has its 200
    unread,  // events wait, and the client takes none
    read,    // it does again
    // Each call ends in one of these.
    listed,
    failed,     // with an error other than 410
    closed,     // by the client
    timed_out,  // at the time that the client chose, as far as it can tell
    ended,      // by the server or the network, sooner
  };

  Kind kind = Kind::watches;
  std::uint64_t call = 0;
  std::string collection;  // its path, with any selectors
  Time at;
  Duration lasted{};        // since the reply began
  std::uint64_t bytes = 0;  // of the reply
  bool by_informer = false;
  bool is_watch = true;
  bool is_discovery = false;
  int status = 0;
  std::uint64_t version = 0;  // the resourceVersion that it asked for; zero: none, or no number
  std::size_t position = 0;   // a digest of that and of any `continue`; zero: it has neither
  bool is_gone = false;       // The API server does not have that version, or does not have it yet.
  Duration waited{};          // for the reply to begin

  bool begins() const { return kind == Kind::lists || kind == Kind::watches; }
  bool ends() const { return kind >= Kind::listed; }
};

// The API server's replies to a token that was the pod's, and is no longer.
struct OldToken {
  std::size_t digest = 0;
  int refusals = 0;  // with 401; none: it has been accepted after all
};

// What has happened since the last one, in order.
struct RelayNotes {
  std::vector<WatchNote> watches;
  std::vector<OldToken> tokens;
};

// Ends every Look that is not cancelled.
struct CollectionSeen {
  CallId id = 0;
  Outcome outcome = Outcome::failed;
  std::string last_change;             // RFC 3339; empty if there is no object
  std::size_t digest = 0;              // of the objects' versions
  std::uint64_t version = 0;           // of the list; zero: no number
  std::uint64_t newest_object = 0;     // its version
  std::vector<std::string> resources;  // of a document or of rights, each as GROUP/RESOURCE
};

// What has been seen of one program when it could not renew a Lease.
struct LossRecord {
  std::string program;  // as in Report
  bool exits = false;
  bool survives = false;
  Duration died_after{};  // its first failing call, the last time that it died with no exit status

  bool operator==(const LossRecord&) const = default;
};

// What a restarted keeper has to know of the controller's Leases. As an action it is to be stored, before any
// later action is done. As an event it is what an earlier keeper stored.
struct LeaseMemory {
  struct Entry {
    LeaseName lease;
    Duration duration{};  // the controller's; zero: not known
    bool has_elector = false;
    LossRecord on_loss;
    std::string holder;        // the name under which the controller holds it by its own writes
    std::optional<Term> term;  // if it is kept
    bool held_as_stranger = false;
  };

  std::optional<Term> term;  // the one that the shim knows the permit by
  std::vector<Entry> leases;
};

using Event = std::variant<Tick, Shutdown, Answer, WatchEvent, ProbeResult, Report, ShimLost, LeaseRequest,
                           LeaseRequestGone, LeaseResult, WritesDrained, RelayTraffic, StrangersWrite,
                           RelayNotes, CollectionSeen, LeaseMemory>;

}  // namespace leasekeeper
