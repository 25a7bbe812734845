#pragma once

#include "core/candidate.h"

// How a standby's elector is answered, where its Lease would be kept if it won. An elector leads from the
// moment that its write succeeds, so no claim succeeds here: the keeper makes it, and the Lease is then kept.
namespace leasekeeper {

// A call of the controller's that has no answer yet.
struct WaitingCall {
  LeaseRequest request;
  Time since;
  bool in_touch = false;                 // with the API server, when it came
  std::optional<std::uint64_t> process;  // the one that ran when it came, once known; 0 if that has ended

  const std::string* new_holder() const {
    return request.write && request.write->holder ? &*request.write->holder : nullptr;
  }
  Respond pass_on() const { return {request.id}; }
  Respond refuse(std::string why) const { return {.id = request.id, .conflict = std::move(why)}; }
};

struct Standby {
  // As against a write that is out of date, or one that edits the Lease and leaves its holder's record as it
  // was.
  bool is_claim(const WaitingCall& call) const;
  bool is_ahead(const WaitingCall& call) const;  // of what the keeper has seen
  bool awaits_vacancy(const WaitingCall& call) const;

  // Each gives nothing while the call is to wait.
  std::optional<Respond> answer_read(Step& step, const WaitingCall& call) const;
  std::optional<Respond> answer_write(Step& step, const WaitingCall& call) const;
  bool expired_before_we_looked(const Step& step, const WaitingCall& call) const;
  Time patience_ends(const WaitingCall& call) const;

  const Candidate& candidate;
  const std::optional<LeaseRecord>& last_shown;  // to the controller
  const Report& report;
  bool may_campaign = false;  // the replica is not letting others go first
  bool campaigns = false;     // the keeper is making a claim of the controller's
};

}  // namespace leasekeeper
