#pragma once

#include "core/proxy/renewal_rounds.h"
#include "core/safety/election.h"

namespace leasekeeper {

// Answers a proxied controller's election. An elector leads from the moment that its write succeeds, so a
// write is answered with success only while the shim has confirmed a permit for the process that sent it.
// From then on the guard holds that process to the permit, as it does in exclusive mode.
class LeaseAnswers {
 public:
  struct Situation {
    const Report& report;
    bool may_campaign = false;
    Duration duration{};     // the controller's
    bool understood = true;  // its writes of the Lease come to us
    bool passes_all = false;
  };

  LeaseAnswers(const Timings& timings, Election& election, const LeaseCalls& calls)
      : timings_(timings), election_(election), calls_(calls), rounds_(timings) {}

  void on_request(Time now, const LeaseRequest& request);
  void on_gone(RequestId id);
  void on_adopted(const Report& report) { leader_ = report.process; }
  void on_heard(Time now) { last_heard_ = now; }
  void end_term() { dismissed_ = true; }
  void on_shim_lost();
  void pass_all_but(Step& step, const LeaseName& lease);

  // Before the election moves. True, once, when a leader has stopped renewing.
  bool take_requests(Step& step, const Situation& situation);
  bool campaigns() const { return campaigns_; }
  bool keeps_term(const Report& report) const;
  // After it has moved.
  void respond(Step& step, const Situation& situation);

  bool resigned() const { return resigned_; }
  const RenewalRounds& rounds() const { return rounds_; }

 private:
  struct Waiting {
    LeaseRequest request;
    Time since;
    bool in_touch = false;                 // with the API server, when it came
    std::optional<std::uint64_t> process;  // the one that ran when it came

    const std::string* new_holder() const {
      return request.write && request.write->holder ? &*request.write->holder : nullptr;
    }
  };

  bool is_claim(const LeaseRequest::Write& write) const;
  bool is_ahead(const LeaseRequest& request) const;
  bool leads(Time now, const Report& report) const;
  std::optional<Respond> answer_leader(Step& step, const Waiting& waiting, const Situation& situation);
  std::optional<Respond> answer_standby_read(Step& step, const Waiting& waiting,
                                             const Situation& situation) const;
  std::optional<Respond> answer_standby_write(Step& step, const Waiting& waiting,
                                              const Situation& situation) const;
  Respond with_holder(Step& step, const Waiting& waiting, const std::string& holder, Duration duration) const;

  const Timings& timings_;
  Election& election_;
  const LeaseCalls& calls_;
  RenewalRounds rounds_;
  std::vector<Waiting> waiting_;

  std::uint64_t leader_ = 0;  // the process that has the term, or campaigns for it
  bool campaigns_ = false;
  bool resigned_ = false;
  bool dismissed_ = false;
  bool should_renew_ = false;  // as of the last step
  Time last_heard_ = long_ago;
  std::string last_metadata_;
};

}  // namespace leasekeeper
