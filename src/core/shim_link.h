#pragma once

#include <deque>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// The keeper's account of the shim: what it last said, and which orders it has not confirmed.
class ShimLink {
 public:
  explicit ShimLink(const Timings& timings) : interval_(timings.retry_period) {}

  void on_report(const Report& report);
  void on_lost();

  // Sends the order if it is new. An unchanged one is repeated now and then, to see that the shim answers.
  void order(Step& step, Order order);

  const Report& report() const { return report_; }  // `absent` while no shim is connected
  bool connected() const { return report_.state != ControllerState::absent; }
  bool answers(Time now) const;
  bool is_clear() const;
  Time latest_permit() const;

 private:
  struct Unconfirmed {
    std::uint64_t sequence = 0;
    Time sent;
    Time until;
    bool has_term = false;
  };

  Duration interval_;
  Report report_;
  bool left_clear_ = false;  // the last shim said that its tree was gone before it went
  Order last_order_;
  Time last_sent_ = long_ago;
  std::deque<Unconfirmed> unconfirmed_;
};

}  // namespace leasekeeper
