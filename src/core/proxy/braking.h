#pragma once

#include "core/api/pressure.h"

namespace leasekeeper {

// Keeps a controller's own requests from crowding its renewals out of the priority level that they share. It
// takes proof: a renewal is late, requests of the controller's wait in the same level, and /readyz, which
// never queues, answers at once. Nothing new is then sent until the renewal is through. After that as many go
// at once as let renewals come in time, until none has to wait.
class Braking {
 public:
  // Of the Lease that the controller leads by.
  struct Renewals {
    Time last;  // that went through
    bool is_late = false;
    std::string priority_level;
  };

  explicit Braking(const Settings& settings) : settings_(settings) {}

  void on_traffic(Time now, const RelayTraffic& traffic);
  void on_answer(Step& step, const Answer& answer);
  void advance(Step& step, const std::optional<Renewals>& renewals);

  const std::string& controllers_lease_level() const { return lease_level_; }

 private:
  void look_for_proof(Step& step, const Renewals& renewals);
  void adjust(Step& step, const Renewals& renewals);
  void release(Step& step, const char* why);

  const Settings& settings_;
  std::string level_;
  std::string lease_level_;
  int unanswered_ = 0;
  Time heard_at_ = long_ago;  // from the relay
  Time held_at_ = long_ago;   // when it last held a request

  CallId probe_ = 0;
  Time probed_at_ = long_ago;
  Time ready_at_ = long_ago;  // when /readyz last answered at once

  Brake brake_;
  Brake sent_;
  Time renewed_at_ = long_ago;
  bool was_late_ = false;
  Time alone_since_ = never;  // the late renewal has had nothing of the controller's to wait for
  Time useless_for_ =
      long_ago;  // the Renewals::last since which a brake has not helped, or has been reported
};

}  // namespace leasekeeper
