#pragma once

#include <memory>

#include "core/findings/campaigns.h"
#include "core/findings/collections.h"
#include "core/findings/finding.h"
#include "core/findings/metrics_page.h"
#include "core/findings/probes.h"

namespace leasekeeper {

// What is known of one process. The detectors share it.
struct Observations {
  Context& context;
  Probes probes{context};
  MetricsPage metrics{context};
  Collections collections{context};
  Campaigns campaigns{context};
  Time elector_silent_since = never;  // once that has lasted for a whole duration
};

// Looks for one way in which a process can be up and useless. Each process gets new ones.
class Detector {
 public:
  explicit Detector(Observations& seen) : seen_(seen) {}
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;
  virtual ~Detector() = default;

  // Each comes after the Observations have had it.
  virtual void on(Step& /*step*/, const Event& /*event*/) {}
  virtual void on_note(Step& /*step*/, const WatchNote& /*note*/, const Collection& /*collection*/) {}
  // Also one about what the process does not watch. The Observations have had its whole batch.
  virtual void on_any_note(Step& /*step*/, const WatchNote& /*note*/) {}

  // In every step. A finding stands for as long as it is given.
  virtual std::optional<Finding> advance(Step& step) = 0;

  // When the process will have run for long enough to show this fault, if it had it.
  virtual Time cleared_at() const { return long_ago; }

 protected:
  Observations& seen_;
  const Settings& settings_ = seen_.context.settings;
  const Stopwatch& stopwatch_ = seen_.context.stopwatch;
  const Pressure& pressure_ = seen_.context.pressure;
};

using DetectorPointer = std::unique_ptr<Detector>;

}  // namespace leasekeeper
