#pragma once

#include "core/leadership.h"
#include "core/restarts/rollout.h"

namespace leasekeeper {

// Exclusive and always-on mode: the keeper campaigns for --lease under a name of its own.
class OwnElection final : public Leadership {
 public:
  OwnElection(const Parts& parts, const Step& step);

  void on(Step& step, const Event& event) override;
  Supervisor::Situation prepare(Step& step) override;
  void advance(Step& step, DesiredState& desired) override;

  const std::optional<Term>& term() const override { return election_.term(); }
  const std::string& identity() const override { return election_.identity(); }
  bool is_done() const override { return candidate_.is_done(); }
  void describe(Time now, Status& status) const override;
  void add_problems(Time now, std::vector<Problem>& problems) const override;

 private:
  bool needs_permit() const { return parts_.settings.policy().needs_permit; }
  ShimLink::Confirmed confirmed(Time now) const;
  std::string_view why_not_ready(Time now, std::string_view why_not_serving) const;

  Rollout rollout_{parts_.settings};
  Candidate candidate_;
  Election& election_ = candidate_.election;
};

}  // namespace leasekeeper
