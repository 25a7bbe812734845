#pragma once

#include <map>
#include <optional>
#include <vector>

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// The calls on the Lease that are under way, and what their results say about the API server. A call that is
// late is not given up: a hedged request follows on a new connection, and whichever is answered first counts.
class LeaseCalls {
 public:
  struct Pending {
    CallId id = 0;
    Time sent;
    Time late;
    std::optional<std::uint64_t>
        write_base;  // the version a write replaces (0 for a create); none for a read
  };

  // With Target::version, probes stand in for the calls of a replica that follows no Lease.
  explicit LeaseCalls(const Timings& timings, LeaseName lease = {}, Target target = Target::lease)
      : timings_(timings), lease_(std::move(lease)), target_(target) {}

  void send(Step& step, std::optional<LeaseWrite> write);
  std::optional<Pending> finish(Step& step, const Answer& answer);  // nothing if it is not a call of ours
  void on_success(Time now);                                        // an answer, or a watch event
  void measure(Time sent, Time now, Duration retry_after = {});
  void cancel_all(Step& step);

  // A call has failed or is late, and none has been answered since.
  bool failing(Time now) const;
  // The same, but a refusal counts as an answer: it shows that the API server works.
  bool unanswered(Time now) const;
  // Nothing has succeeded for so long that the holder, too, may have been cut off.
  bool cut_off(Time now) const { return now - last_success_ > 3 * timings_.retry_period; }
  void wake_when_late(Wakeup& step) const;  // which changes the first two
  bool writing() const;
  bool writing_over(std::uint64_t version) const;
  const LeaseName& lease() const { return lease_; }
  Time oldest_unanswered() const { return pending_.empty() ? never : pending_.front().sent; }

  Duration hedge_delay() const;                      // how long a call may take before it is hedged
  Duration latency() const { return worst_.value; }  // the recent worst; a Retry-After counts as latency
  // The same, but of two calls in a row. The late replies that end a stall are one slow spell, which is over.
  Duration lasting_latency() const { return lasting_.value; }
  // A server that has stalled answers the calls that hang when it is back, and would then have to work
  // through every further handshake. So once there is no deadline to meet, the next call waits until then.
  Time spare_stalled_server_until() const;
  Time last_sent() const { return last_sent_; }
  Time last_success() const { return last_success_; }
  Time last_answer() const { return last_answer_; }  // a success, or a refusal
  Time reconnected_at() const { return reconnected_at_; }
  Time retry_after() const { return retry_after_; }
  Time write_failed_at() const { return write_failed_at_; }
  Outcome last_outcome() const { return last_outcome_; }
  bool is_throttled() const { return throttled_at_ > last_success_; }
  const std::string& priority_level() const { return priority_level_; }  // as the last reply named it

  // Our last write failed, and nobody's has been seen to succeed since. Reads that work do not change that.
  bool cannot_write() const { return failed_write_.has_value(); }
  void forget_failed_write() { failed_write_.reset(); }
  // Why the API server refuses our calls, while it does.
  std::optional<std::string> refusal() const;

  // When a call was sent that was still unanswered when a later one succeeded.
  Time overtaken() const { return overtaken_; }

  // When we sent the first call that the server has not responded to in any way; `never` if there is none.
  Time silent_since() const { return silent_since_; }

 private:
  // The greatest sample, until that is as old as `memory`.
  struct RecentWorst {
    void add(Time now, Duration sample, Duration memory);

    Duration value{};
    Time measured = long_ago;
  };

  bool late_since(Time heard, Time now) const;
  void report_failure(Step& step, const Pending& call, const LeaseReply& reply);

  const Timings& timings_;
  const LeaseName lease_;
  const Target target_;
  std::vector<Pending> pending_;
  Time last_sent_ = long_ago;
  std::string priority_level_;
  Time throttled_at_ = long_ago;
  Outcome last_outcome_ = Outcome::ok;
  CallId newest_finished_ = 0;
  std::optional<LeaseReply> failure_;  // the latest, until a call succeeds
  std::optional<LeaseReply> failed_write_;
  Time last_answer_ = long_ago;
  Time last_success_ = long_ago;
  Time reconnected_at_ = long_ago;
  Time retry_after_ = long_ago;
  Time write_failed_at_ = long_ago;
  Time silent_since_ = never;
  Time overtaken_ = long_ago;
  Time unanswered_since_ = never;  // when a call failed or will be late, with no response to any since
  RecentWorst worst_;
  RecentWorst lasting_;
  Duration last_latency_{};  // of the last call that was sent once the one before it was answered
  Time last_answered_ = long_ago;
  std::map<std::pair<Outcome, std::string_view>, Time> reported_;  // by outcome and missing verb
};

}  // namespace leasekeeper
