#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <variant>
#include <vector>

#include "core/lease.h"
#include "core/messages.h"

// The keeper's core has no clock, socket or thread: an event and the time go in, and actions come out.
namespace leasekeeper {

// Counts up from 1, so a greater id was sent later. 0 is no call.
using CallId = std::uint64_t;

enum class Target {
  lease,
  turn,       // <lease>-restart
  own_lease,  // --watch-lease
  version,    // GET /version
  health,
  ready,
  metrics,
};

struct ControllerMetrics {
  double throttled_requests = 0;
  Duration longest_work_item{};
};

struct Tick {};
struct Shutdown {};
struct ShimLost {};
// Ends every Call and Watch that is not cancelled.
struct Answer {
  CallId id = 0;
  LeaseReply reply;
  ControllerMetrics metrics;
};
struct WatchEvent {
  CallId id = 0;
  LeaseRecord record;
  bool deleted = false;
};
using Event = std::variant<Tick, Shutdown, Answer, WatchEvent, Report, ShimLost>;

struct Call {
  CallId id = 0;
  Target target = Target::lease;
  std::optional<LeaseWrite> write;  // none: a read
  Duration timeout{};
  bool fresh_connection = false;
};
struct Watch {
  CallId id = 0;
  std::uint64_t version = 0;
  Duration timeout{};
  bool fresh_connection = false;
};
struct Cancel {
  CallId id = 0;
};
struct Evict {};
struct Exit {};

// Said once, in the log, in /status and perhaps as an Event.
struct Decision {
  enum class Kind {
    elected,
    deposed,
    released,
    following,
    started,
    exited,
    paused,
    resumed,
    stopping,
    killed,
    stuck,
    yielded,
    evicting,
    stretched,
    shrunk,
    pressure_changed,
    waiting,
    misconfigured,
  };
  Kind kind;
  std::string reason;
  std::string_view cause;  // of a start, a pause or a forced yield, for the metrics
};
std::string_view name(Decision::Kind kind);

using Action = std::variant<Call, Watch, Cancel, Order, Decision, Evict, Exit>;

// Converts between the core's time and the RFC 3339 text in a Lease. No expiry rests on it.
struct Calendar {
  std::function<std::string(Time)> format;  // never gives the same text twice
  std::function<std::optional<Time>(std::string_view)> parse;
};

// What the parts of the core share while they handle one event.
class Step {
 public:
  Step(Calendar calendar, std::uint32_t seed) : calendar(std::move(calendar)), random_(seed) {}

  void begin(Time time) {
    now = time;
    wake = never;
    actions.clear();
  }

  // Whether `time` has come. If it has not, the core is woken then: asking is all it takes to set a timer.
  bool due(Time time) {
    if (time <= now) return true;
    wake = std::min(wake, time);
    return false;
  }

  template <typename CallOrWatch>
  CallId send(CallOrWatch call) {
    call.id = ++last_call;
    actions.emplace_back(std::move(call));
    return last_call;
  }

  void cancel(CallId& id) {
    if (id != 0) actions.emplace_back(Cancel{id});
    id = 0;
  }

  void decide(Decision::Kind kind, std::string reason, std::string_view cause = {}) {
    actions.emplace_back(Decision{kind, std::move(reason), cause});
  }

  Duration random_up_to(Duration most) {
    return Duration(std::uniform_int_distribution<Duration::rep>(0, most.count())(random_));
  }

  const Calendar calendar;
  Time now;
  Time wake = never;
  CallId last_call = 0;
  std::vector<Action> actions;

 private:
  std::minstd_rand random_;
};

}  // namespace leasekeeper
