#pragma once

#include <memory>
#include <vector>

#include "bench/part.h"
#include "support/replica.h"

namespace leasekeeper::bench {

enum class Elector { client_go, leasekeeper };

inline constexpr support::Timings timings = support::default_timings;

// So that an event does not always fall at the same point between two renewals.
void sleep_between(Duration least, Duration most);

// The smallest controller there is, which only notes its start.
support::Words idle_controller(support::Site& site);

// Candidates of one kind on a Lease of their own. The keepers reach the API server with no proxy between.
class Group {
 public:
  // Returns once one leads and the others campaign.
  Group(const Setting& setting, Elector elector, int size, support::Form form = support::Form::sidecar);
  ~Group();

  const support::Site& site() const { return site_; }
  int terms() const { return static_cast<int>(site_.term()) + 1; }

  // Sends SIGTERM as the kubelet would, or SIGKILL to all of its processes. Returns the time just before.
  Time signal_leader(int signal);

  // When the next leader's controller started, or for client-go when it set out to write the Lease.
  Time await_successor();

  void restart_last_leader();
  void replace_standby();  // in a group of two: SIGTERM, and then a new one

  class Candidate;

 private:
  support::Site site_;
  std::vector<std::unique_ptr<Candidate>> candidates_;
  std::size_t leader_ = 0;
  std::size_t last_leader_ = 0;
  Time signalled_;
};

// A time in the Lease's spec.
Time lease_time(const support::Site& site, const std::string& field);

}  // namespace leasekeeper::bench
