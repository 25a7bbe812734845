#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// The calls on the Lease that are under way, and what their fate says about our line to the API server.
class Contact {
 public:
  struct Pending {
    CallId id = 0;
    Time sent;
    Time late;
    std::optional<std::uint64_t>
        write_base;  // the version a write replaces (0 for a create); none for a read
  };

  explicit Contact(const Timings& timings) : timings_(timings) {}

  void send(Step& step, std::optional<LeaseWrite> write);
  std::optional<Pending> finish(Step& step, const Answer& answer);  // nothing if it is not a call of ours
  void on_news(Time now);                                           // an answer, or a watch event
  void measure(Time now, Duration latency);
  void cancel_all(Step& step);

  // A call has failed or is late, and none has been answered since.
  bool in_doubt(Time now) const;
  // No news for so long that the holder, too, may have been cut off.
  bool in_gap(Time now) const { return now - last_news_ > 3 * timings_.retry_period; }
  bool writing() const;
  bool idle() const { return pending_.empty(); }

  Duration patience() const;                     // how long a call may take before another races it
  Duration latency() const { return latency_; }  // the worst of late; a Retry-After counts as latency
  Time last_news() const { return last_news_; }
  Time gap_ended() const { return gap_ended_; }
  Time retry_after() const { return retry_after_; }
  Time write_failed_at() const { return write_failed_at_; }
  Outcome last_outcome() const { return last_outcome_; }

  // When we sent the first call that the server has not responded to in any way; `never` if there is none.
  Time silent_since() const { return silent_since_; }

 private:
  void complain(Step& step, const Pending& call, const LeaseReply& reply);

  Timings timings_;
  std::vector<Pending> pending_;
  Outcome last_outcome_ = Outcome::ok;
  CallId newest_finished_ = 0;
  bool failed_ = false;
  Time last_news_ = long_ago;
  Time gap_ended_ = long_ago;
  Time retry_after_ = long_ago;
  Time write_failed_at_ = long_ago;
  Time silent_since_ = never;
  Time unanswered_since_ = never;  // when a call failed or will be late, with no response to any since
  Duration latency_{};
  Time latency_measured_ = long_ago;
  std::map<std::pair<Outcome, std::string_view>, Time> complained_;  // by outcome and missing verb
};

}  // namespace leasekeeper
