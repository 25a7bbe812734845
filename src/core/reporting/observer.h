#pragma once

#include "core/api/pressure.h"
#include "core/safety/lease_view.h"

namespace leasekeeper {

// For --observe-only: follows the controller's own election, and says what an outage would have meant with
// the keeper's help.
class Observer {
 public:
  Observer(const Settings& settings, const LeaseView& view, const Pressure& pressure)
      : settings_(settings), view_(view), pressure_(pressure) {}

  void on_request(const LeaseRequest& request);
  void advance(Step& step, const Report& report);
  bool leads(Time now) const { return holds() && now < view_.expiry(); }

 private:
  bool holds() const { return view_.held() && view_.record()->holder == identity_; }

  const Settings& settings_;
  const LeaseView& view_;
  const Pressure& pressure_;
  std::string identity_;
  std::optional<Time> pause_at_;  // set while the outage lasts
  bool was_alive_ = false;
  bool exited_ = false;
};

}  // namespace leasekeeper
