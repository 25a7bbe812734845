#pragma once

#include <memory>

#include "core/proxy/keeping_reason.h"
#include "core/proxy/kept_term.h"
#include "core/proxy/resume_check.h"

namespace leasekeeper {

// One Lease that a proxied controller calls on. It is only watched until there is proof that keeping it is
// better than what would happen anyway. update() makes every move.
//
//        it has earned keeping        the keeper's write commits         its elector releases
//   watched <-----------> following ---------------------------> kept ----------------------> resigning
//        it no longer has    ^                                     |                              |
//                            +-------------------------------------+------------------------------+
//                                          a KeptTerm::End, or the end of the process
class ProxiedLease {
 public:
  enum class State {
    watched,    // Every call passes on. The keeper makes none.
    following,  // The keeper follows the Lease, and makes the controller's next claim or renewal: see
                // Standby.
    kept,       // The keeper renews it, and answers the controller's renewals: see KeptTerm.
    resigning,  // The holder's release goes on as it was written, once its earlier writes have landed.
  };

  enum class Fate { lives, is_killed, is_deposed };  // of the process, with the worst last

  enum class Access { own, shared, none };  // to connections: see CallQueue

  static constexpr std::size_t most_followed = 256;

  ProxiedLease(LeaseName name, Surroundings& around);

  void on_request(Step& step, LeaseRequest request);
  void on_gone(RequestId id);
  void on_result(Step& step, const LeaseResult& result);
  void on_strangers_write(Time now, Time held_until);
  void on_answer(Step& step, const Answer& answer, Pressure& pressure);
  void on_event(Step& step, const WatchEvent& event);
  void on_shim_lost();
  void on_rewind() { evidence_.forget_versions(); }

  // In this order, in every step that lists it. Between them the permit is begun or ended, and then worked
  // out.
  Fate update(Step& step);
  void elect(Step& step, Access access);
  void respond(Step& step);

  // The process has ended or is to be killed. The Lease is released once that is confirmed.
  void dismiss();
  void abandon(Step& step, const std::string& why);  // the same, but it is left to expire

  void restore(Step& step, const LeaseMemory::Entry& entry);
  void adopt(Step& step, const Term& term, const Report& report);
  LeaseMemory::Entry memory() const;

  const LeaseName& name() const { return name_; }
  State state() const;
  const Timings& timings() const { return settings_.timings; }
  const LeaseEvidence& evidence() const { return evidence_; }
  const Candidate* candidate() const { return candidate_.get(); }  // null while it is watched
  const KeptTerm* term() const { return term_.get(); }             // null unless it is kept, or resigning
  ResumeCheck& resume_check() { return resume_check_; }
  bool is_being_deleted() const;  // by its holder, which the other keepers are told first
  bool is_unused(Time since) const;
  void add_problems(Time now, std::vector<Problem>& problems) const {
    if (candidate_) candidate_->add_problems(now, !candidate_->election.view().held(), problems);
  }

  std::optional<KeepingReason> reason_to_keep() const;
  bool has_earned_keeping() const;
  std::optional<KeepingReason> bar_to_keeping() const;
  const std::string& obstacle() const { return obstacle_; }  // why its last write could not be answered

 private:
  // The process that has the term, or campaigns for it.
  struct Claim {
    std::uint64_t process = 0;  // They are counted from 1.
    std::string metadata;
    Election::Intent intent;
  };

  void follow();
  void stop_following(Step& step);
  void begin_term(std::uint64_t first_version);
  Fate end_term(KeptTerm::End end);

  void adjust_timings();
  bool has_won(Time now) const;
  void campaign(Time now);
  Respond answer_watched(Time now, const WaitingCall& call) const;
  std::optional<Respond> answer_following(Step& step, const WaitingCall& call);
  Standby standby(Time now) const;
  bool is_for_keeper(const WaitingCall& call) const;

  const LeaseName name_;
  Surroundings& around_;
  Settings settings_;  // the replica's, with this Lease's name and timings
  LeaseEvidence evidence_;
  std::string obstacle_;
  std::vector<WaitingCall> waiting_;
  AnnotationEdit mark_edit_{name_, settings_.timings};
  ResumeCheck resume_check_{name_, settings_.timings, evidence_, around_};

  std::unique_ptr<Candidate> candidate_;
  Claim claim_;
  std::unique_ptr<KeptTerm> term_;
  bool has_resigned_ = false;  // from the term that has ended, so its process need not stop
  bool may_release_ = false;   // nothing works under that term
};

}  // namespace leasekeeper
