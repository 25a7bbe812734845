#pragma once

#include "core/proxy/lapse_check.h"
#include "core/proxy/lease_evidence.h"
#include "core/proxy/renewal_rounds.h"
#include "core/proxy/standby.h"
#include "core/proxy/surroundings.h"

namespace leasekeeper {

// One term in which the keeper renews a Lease for a process, and answers that process's renewals under the
// permit.
class KeptTerm {
 public:
  enum class End {
    none,
    lost,         // Somebody else may lead.
    given_away,   // The Lease shows a write of the holder's own, whose reply is still to come.
    resigned,     // The holder has released, handed over or deleted it, or renews it by itself again.
    let_go,       // The holder has stopped leading, and the Lease does not say so.
    holder_ends,  // The process is to be killed, while the Lease is still its own.
  };

  struct Holder {
    std::uint64_t process = 0;
    std::uint64_t first_version = 0;  // of this term
    std::string metadata;             // as it last wrote that
  };

  KeptTerm(Candidate& candidate, LeaseEvidence& evidence, const Surroundings& around, Holder holder)
      : candidate_(candidate), evidence_(evidence), around_(around), holder_(std::move(holder)) {}

  End update(Step& step, const std::vector<WaitingCall>& waiting);
  End on_result(Time now, const LeaseResult& result);
  End on_gone(RequestId id) const { return id == release_ ? End::let_go : End::none; }
  void on_strangers_write(Time now) { last_heard_ = now; }

  // Nothing while the call is to wait. Without `is_earned`, the Lease goes back to the holder's own renewals.
  std::optional<Respond> answer(Step& step, const WaitingCall& call, bool is_earned);

  // The holder's release goes on as it was written, once its earlier writes have landed.
  bool is_resigning() const { return release_.has_value(); }
  bool leads(Time now) const;
  bool holds_renewal(Step& step) const { return !is_resigning() && !step.due_or_wake(renewals_held_until_); }
  bool is_giving_away() const { return is_giving_away_; }  // by a hand-over or a delete that is under way
  bool deletes(const WaitingCall& call) const { return gives_lease_up(call) && call.request.write->deletes; }
  bool deletion_is_announced() const;
  const RenewalRounds& rounds() const { return rounds_; }
  KeptLeases::Lease for_permit() const {
    return {
        {election_.deadline(), election_.deadline() + timings_.grace()}, rounds_.next(), rounds_.period()};
  }

  LapseCheck& lapse_check() { return lapse_check_; }
  bool in_outage() const { return lapse_check_.in_outage(); }

 private:
  End judge_silence(Step& step);
  std::optional<Respond> answer_resigning(Step& step, const WaitingCall& call);
  std::optional<Respond> pass_on_choice(Step& step, const WaitingCall& call);
  Respond answer_locally(Step& step, const WaitingCall& call) const;
  bool is_settled(Step& step, const WaitingCall& call, bool is_prepared) const;
  bool gives_lease_up(const WaitingCall& call) const;
  bool elector_releases(const WaitingCall& call) const;

  Candidate& candidate_;
  Election& election_ = candidate_.election;
  const Timings& timings_ = candidate_.settings.timings;
  LeaseEvidence& evidence_;
  const Surroundings& around_;
  Holder holder_;
  LapseCheck lapse_check_{candidate_.calls.lease(), candidate_.settings};

  // What comes from its elector
  RenewalRounds rounds_{timings_};
  bool should_renew_ = false;  // as of the last step
  Time last_heard_ = long_ago;
  Time last_read_ = long_ago;
  Time hung_at_ = never;

  // Its own writes, which may end the term
  std::vector<RequestId> own_writes_;
  Time renewals_held_until_ = long_ago;  // so as not to conflict with one of those
  bool is_giving_away_ = false;
  bool hands_back_ = false;  // at the next renewal
  std::optional<RequestId> release_;
  Time release_passed_at_ = never;
};

}  // namespace leasekeeper
