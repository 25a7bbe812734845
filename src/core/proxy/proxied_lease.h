#pragma once

#include <memory>

#include "core/proxy/lease_evidence.h"
#include "core/proxy/side_calls.h"
#include "core/proxy/standby.h"
#include "core/safety/process_permit.h"

namespace leasekeeper {

// One Lease that a proxied controller calls on. It is only watched until there is evidence that keeping it is
// better than what would happen anyway.
//
//            evidence             the keeper's write commits          the holder releases
//   watched <--------> following ---------------------------> kept ---------------------> resigning
//                        ^   ^                                  |                            |
//                        |   +----------------------------------+                            |
//                        |     lost, handed over or deleted, or its process ends             |
//                        +-------------------------------------------------------------------+
class ProxiedLease {
 public:
  enum class State {
    watched,    // Every call passes on. The keeper makes none.
    following,  // The keeper follows the Lease, and makes the controller's next claim or renewal for it.
    kept,       // The keeper renews it, and answers the controller's renewals under the permit.
    resigning,  // The holder's release goes on as it was written, once its earlier writes have landed.
  };

  // What all the Leases of a replica have in common.
  struct Surroundings {
    const Settings& settings;
    const ShimLink& shim;
    const ProcessPermit& permit;
    Supervisor& supervisor;
    std::function<Annotations(const ProxiedLease&, const std::optional<LeaseRecord>&,
                              std::optional<std::int32_t>)>
        annotate;
    bool shim_is_missing = false;
    bool writes_are_quiet = true;  // as WriteFence::quiet()
    Time paused_since = never;
    Time informer_stopped_at = long_ago;  // by the process that runs now
    std::size_t held = 0;                 // Leases, as of the last step
    std::size_t followed = 0;             // Leases that are not merely watched
  };

  // What it means for the process.
  enum class Verdict { none, hung, ended, lost };

  static constexpr std::size_t most_followed = 256;

  ProxiedLease(LeaseName name, Surroundings& around);

  void on_request(Step& step, LeaseRequest request);
  void on_gone(RequestId id);
  void on_result(Step& step, const LeaseResult& result);
  void on_strangers_write(Time now, Time held_until);
  std::optional<LeaseCalls::Pending> on_answer(Step& step, const Answer& answer, Pressure& pressure);
  void on_event(Step& step, const WatchEvent& event);
  void on_shim_lost();

  // In this order, in every step. Between them the permit is begun or ended, and then worked out.
  Verdict update(Step& step);
  void elect(Step& step);
  void respond(Step& step);

  // The process has ended or is to be killed. The Lease is released once that is confirmed.
  void dismiss();
  void abandon(Step& step, const std::string& why);  // the same, but it is left to expire
  // For a paused process: whether this Lease, which the keeper does not renew, has yet to be seen to be its
  // own.
  bool withholds_resume(Step& step, HolderCheck::Pause& pause);
  bool checks_holder() const { return holder_check_.busy(); }

  void restore(Step& step, const LeaseMemory::Entry& entry);
  void adopt(Step& step, const Term& term, const Report& report);
  LeaseMemory::Entry memory() const;

  const LeaseName& name() const { return name_; }
  State state() const { return state_; }
  const Timings& timings() const { return settings_.timings; }
  const LeaseEvidence& evidence() const { return evidence_; }
  const Candidate* candidate() const { return candidate_.get(); }  // null while it is watched
  ProcessPermit::KeptLease kept() const {
    return {candidate_->election.deadline(), timings().grace(), &rounds_};
  }
  bool in_outage() const { return outage_check_.in_outage(); }
  bool is_giving_away() const { return is_giving_away_; }  // by a hand-over or a delete that is under way
  bool is_being_deleted() const;  // by its holder, which the other keepers are told first
  bool is_unused(Time since) const;
  bool is_held_as_stranger() const { return strangers_lock_until_ != long_ago; }

  // In keeping_rules.cpp. The reasons are for people, and empty where there is none.
  std::string_view why_pausing_is_better() const;
  bool has_earned_keeping() const;
  std::string_view why_keeping_is_barred() const;
  const std::string& obstacle() const {
    return obstacle_;
  }  // why its last write could not have been answered

 private:
  struct Release {  // the holder's own
    RequestId id;
    Time passed_at = never;
  };

  void start_following();
  void stop_following(Step& step);
  void adjust_timings();

  void update_following(Step& step);
  Verdict update_kept(Step& step);
  Verdict judge_silence(Step& step, Duration duration);
  bool lets_strangers_lock_expire(Step& step);
  void update_resigning(Step& step);
  void resign(bool lease_has_changed);

  // In lease_answers.cpp, down to leads().
  Respond answer_watched(Time now, const WaitingCall& call) const;
  std::optional<Respond> answer_following(Step& step, const WaitingCall& call);
  std::optional<Respond> answer_kept(Step& step, const WaitingCall& call);
  std::optional<Respond> answer_resigning(Step& step, const WaitingCall& call);
  std::optional<Respond> pass_on_choice(Step& step, const WaitingCall& call);
  bool is_settled(Step& step, const WaitingCall& call, bool is_prepared) const;
  bool deletion_is_announced() const;
  Respond answer_locally(Step& step, const WaitingCall& call) const;

  Standby standby(Time now) const;
  bool is_for_keeper(const WaitingCall& call) const;
  bool gives_lease_up(const WaitingCall& call) const;
  bool elector_releases(const WaitingCall& call) const;
  bool leads(Time now) const;
  bool may_begin_term() const;
  // A process that goes on leading for another Lease goes on writing, so there is nothing to wait for.
  bool no_writes_to_wait_for() const { return around_.writes_are_quiet || around_.permit.term(); }
  bool last_leader_is_gone() const { return around_.shim.stopped() && around_.writes_are_quiet; }

  const LeaseName name_;
  Surroundings& around_;
  Settings settings_;  // the replica's, with this Lease's name and timings
  LeaseEvidence evidence_;
  std::string obstacle_;
  State state_ = State::watched;
  std::unique_ptr<Candidate> candidate_;
  std::vector<WaitingCall> waiting_;

  std::uint64_t claimant_ = 0;  // the process that has the term, or campaigns for it; they are counted from 1
  Election::Intent intent_;
  bool may_release_ = false;  // nothing works under the term that has ended

  RenewalRounds rounds_{settings_.timings};
  bool should_renew_ = false;  // as of the last step
  Time last_heard_ = long_ago;
  Time last_read_ = long_ago;
  Time hung_at_ = never;
  bool hands_back_ = false;  // at the next renewal, since there is no reason to keep it any more
  Time strangers_lock_until_ = long_ago;
  std::string last_metadata_;
  std::uint64_t first_version_ = 0;      // of this term
  std::vector<RequestId> own_writes_;    // that are under way, and may give the Lease away
  Time renewals_held_until_ = long_ago;  // so as not to conflict with one of those
  bool is_giving_away_ = false;
  Release release_;
  bool has_resigned_ = false;  // from the term that has ended, so its process need not stop

  ExitNote exit_note_{name_, settings_.timings};
  HolderCheck holder_check_{name_, settings_.timings};
  OutageCheck outage_check_{name_, settings_};
  Time on_probation_until_ = long_ago;  // after a pause, until the controller has renewed the Lease by itself
  bool lost_in_pause_ = false;
};

}  // namespace leasekeeper
