#pragma once

#include <functional>
#include <random>
#include <vector>

#include "core/actions.h"
#include "core/wakeup.h"

namespace leasekeeper {

// Converts between the core's time and the RFC 3339 text in a Lease. No expiry rests on it.
struct Calendar {
  std::function<std::string(Time)> format;  // never gives the same text twice
  std::function<std::optional<Time>(std::string_view)> parse;
};

// What the parts of the keeper's core share while they handle one event: the time, and the actions so far.
class Step : public Wakeup {
 public:
  Step(Calendar calendar, std::uint32_t seed) : calendar(std::move(calendar)), random_(seed) {}

  // Takes a Call, a Watch, a Look or a Probe.
  template <typename Request>
  CallId send(Request request) {
    request.id = ++last_call;
    actions.emplace_back(std::move(request));
    return last_call;
  }

  void cancel(CallId& id) {
    if (id != 0) actions.emplace_back(Cancel{id});
    id = 0;
  }

  void decide(Decision::Kind kind, std::string reason, std::string_view cause = {}) {
    actions.emplace_back(Decision{kind, std::move(reason), cause, subject ? *subject : LeaseName{}});
  }

  Duration random_up_to(Duration most) {
    return Duration(std::uniform_int_distribution<Duration::rep>(0, most.count())(random_));
  }

  const Calendar calendar;
  CallId last_call = 0;
  const LeaseName* subject = nullptr;  // for Decision::lease
  std::vector<Action> actions;

 private:
  std::minstd_rand random_;
};

}  // namespace leasekeeper
