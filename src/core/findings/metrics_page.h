#pragma once

#include "core/findings/context.h"
#include "core/findings/poll.h"

namespace leasekeeper {

// Reads the controller's metrics: the page that --metrics-url names, or one that the pod was found to have.
class MetricsPage {
 public:
  explicit MetricsPage(Context& context) : context_(context) {}

  void advance(Step& step, bool awaits_startup);
  void on_result(Step& step, const ProbeResult& result);

  const ControllerMetrics& last() const { return last_; }
  Time read_at() const { return read_at_; }
  bool is_readable() const { return poll_.failures < probe_failure_threshold; }

 private:
  void check_named_page(Step& step, const ProbeResult& result);

  Context& context_;
  const Settings& settings_ = context_.settings;
  Poll poll_;
  ControllerMetrics last_;
  Time read_at_ = long_ago;
  int pages_without_queues_ = 0;  // in a row
};

}  // namespace leasekeeper
