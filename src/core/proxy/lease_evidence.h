#pragma once

#include "core/proxy/loss_habit.h"
#include "core/wakeup.h"

namespace leasekeeper {

// As a heartbeat often is, after its replica or its node.
bool is_named_after(const LeaseName& lease, const std::string& owner);

// What the controller's own calls show of one Lease: whether it holds it, whether that is an election, and
// whether it exits when it loses. It makes no call itself.
class LeaseEvidence {
 public:
  // The process holds the Lease by its own writes, as far as it knows.
  struct Tenure {
    std::string holder;
    Duration duration{};  // zero: it does not expire
    Time renewed_at;
    bool renewed = false;       // since it was acquired
    Time trying_since = never;  // its first call after that renewal
    bool failed = false;        // one of those calls has
    int unanswered = 0;
    bool outlived_loss = false;
    bool lost = false;  // one has shown another holder, or none

    // For as long as an elector's shortest deadline. Reads that have all succeeded are no struggle.
    bool struggles(Time now, Duration lease_duration) const {
      return (failed || unanswered > 0) && now - lease_duration / 3 >= trying_since;
    }
  };

  void on_request(Time now, const LeaseRequest& request);
  void on_result(Time now, const LeaseResult& result);
  void on_kept() { was_kept_ = true; }
  void on_answered_locally() {  // From now on it leads on the keeper's word.
    tenure_.reset();
    lost_at_ = never;
  }
  void on_handed_back(Time now, const LeaseRecord& record);  // And from now on by its own writes again.
  void on_keepers_record(const LeaseRecord& record) { habit_.on_record(record); }
  void forget_versions();  // They are of a history that etcd has lost.
  void restore(Time now, const LeaseMemory::Entry& entry);

  void advance(Wakeup& step, const Report& report, const LeaseName& name, bool holds_others);

  bool has_elector() const { return has_elector_; }  // by its User-Agent
  const LossHabit& habit() const { return habit_; }
  bool is_election() const { return has_elector_ || habit_.exits() || was_kept_; }  // whoever holds it now

  const std::optional<Tenure>& tenure() const { return tenure_; }
  bool holds() const { return tenure_ && !tenure_->lost; }
  bool is_electors(const LeaseRequest& request) const;  // and one that the keeper can answer
  bool renews(const LeaseRequest::Write& write) const;  // a Lease that it holds, and that can expire

  // The last record that the controller was given, and when that changed.
  const std::optional<LeaseRecord>& record() const { return record_; }
  // The version that a consistent read must at least give, since it was sent after that was known. Else zero.
  std::uint64_t version_known_to(const LeaseRequest& read) const;
  Time changed_at() const { return changed_at_; }
  Duration duration() const { return stated_ > 0s ? stated_ : shown_; }  // zero: not known
  // Until its first call has ended or has stated one, the keeper would time its waits by the wrong duration.
  bool may_show_duration() const { return has_result_ || stated_ > 0s; }
  Time called_at() const { return called_at_; }

 private:
  void on_written(Time now, const LeaseRequest::Write& write, const std::optional<LeaseRecord>& record);
  void learn(Time now, const std::optional<LeaseRecord>& record);
  bool may_be_heartbeat(const LeaseName& name, bool holds_others) const;
  void on_ended(Time now, const Report& report);

  bool has_elector_ = false;
  LossHabit habit_;
  bool was_kept_ = false;
  bool has_result_ = false;
  std::optional<Tenure> tenure_;
  Report last_report_;
  std::optional<LeaseRecord> record_;
  std::uint64_t last_request_ = 0;  // these two are numbers
  std::uint64_t last_request_before_record_ = 0;
  Time changed_at_ = long_ago;
  Time called_at_ = long_ago;
  Time lost_at_ = never;  // when this process, unpaused since, could have been replaced as the holder
  Time resumed_at_ = long_ago;
  Duration stated_{};  // by the controller
  Duration shown_{};   // the longest that other holders have used, which errs towards waiting
};

}  // namespace leasekeeper
