#pragma once

#include "core/findings/detector.h"

namespace leasekeeper {

class Leadership;

// The kinds of finding that proxy mode looks for with no flag.
std::vector<std::string_view> default_findings();

// Runs every detector on the controller's process, and says what they find.
class Findings {
 public:
  Findings(const Settings& settings, Pressure& pressure, const ShimLink& shim, const Turn& turn);

  void on(Step& step, const Event& event);
  // In this order, in every step. `sheds_load`: any pause is for --pause-on-pressure.
  void observe(Step& step, bool sheds_load);
  void advance(Step& step, const Leadership& leadership);
  void on_silent_elector(Time since) { process_->seen.elector_silent_since = since; }

  const std::optional<Finding>& finding() const { return finding_; }  // the most certain, as first worded
  const Observations& seen() const { return process_->seen; }
  const Context& context() const { return context_; }

  // When the process will have outlasted every detector, so that its run counts as healthy.
  Time healthy_run_at() const;

 private:
  struct Process {
    explicit Process(Context& context);

    Observations seen;
    std::vector<std::pair<std::string_view, DetectorPointer>> detectors;
  };

  void announce(Step& step, std::optional<Finding> finding);

  Context context_;
  std::unique_ptr<Process> process_ = std::make_unique<Process>(context_);
  std::uint64_t number_ = 0;  // of that process; 0 while none is known to live
  std::optional<Finding> finding_;
};

}  // namespace leasekeeper
