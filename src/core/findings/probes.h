#pragma once

#include "core/findings/context.h"
#include "core/findings/poll.h"

namespace leasekeeper {

// The controller's startup, liveness and readiness probes, as the kubelet would make them.
class Probes {
 public:
  explicit Probes(const Context& context) : context_(context) {}

  void advance(Step& step);
  void on_result(Time now, const ProbeResult& result);

  bool awaits_startup() const { return wanted_.startup && !startup.has_passed; }
  bool ready() const;

  struct Failure {
    Time at;
    std::string error;
  };

  Poll startup, liveness, readiness;
  std::optional<Failure>
      last_failure;  // of the first two, unless one has passed since, or an outage excuses it

 private:
  void poll(Step& step, Poll& poll, Probe::Kind kind, const ProbeTiming& timing) const;

  const Context& context_;
  const CheckSettings& wanted_ = context_.settings.checks;
};

}  // namespace leasekeeper
