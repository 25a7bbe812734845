#include "core/findings/metrics_page.h"

namespace leasekeeper {

void MetricsPage::advance(Step& step, bool awaits_startup) {
  const auto& checks = settings_.checks;
  const bool is_found = checks.found_metrics && checks.max_reconcile_time > 0s && settings_.stuck_after > 0s;
  if (awaits_startup || !(checks.metrics || is_found)) return;

  // A page that is of no use may cost the controller a log line, or a TokenReview, each time.
  const bool is_useful = is_readable() && pages_without_queues_ < probe_failure_threshold;
  const Duration interval = checks.metrics
                                ? settings_.probe_interval
                                : std::max<Duration>(checks.max_reconcile_time / (is_useful ? 10 : 1), 1s);
  if (!checks.metrics && !step.due_or_wake(context_.stopwatch.since() + interval) && poll_.call == 0) return;
  poll_.advance(step, context_.stopwatch,
                Probe{.kind = Probe::Kind::metrics, .timeout = Poll::timeout_for(interval)}, interval);
}

void MetricsPage::on_result(Step& step, const ProbeResult& result) {
  if (!poll_.finish(result.id, !result.error)) return;
  // A standby that holds its own election starts its queues only once it leads.
  const bool stands_by =
      settings_.policy().has_relay && settings_.checks.metrics && !context_.shim.report().term;
  if (!result.error)
    pages_without_queues_ = result.metrics.has_work_queues || stands_by ? 0 : pages_without_queues_ + 1;
  if (settings_.checks.metrics) check_named_page(step, result);
  if (result.error) return;

  // A relay sees the controller's 429s for itself.
  if (read_at_ != long_ago && !settings_.policy().has_relay) {
    const double more = std::max(result.metrics.throttled_requests - last_.throttled_requests, 0.0);
    context_.throttled_requests += more;
    context_.pressure.on_controller_sample(step.now, more > 0);
  }
  last_ = result.metrics;
  read_at_ = step.now;
}

void MetricsPage::check_named_page(Step& step, const ProbeResult& result) {
  if (result.error && !is_readable())
    context_.complain(step, "metrics", "--metrics-url cannot be read: " + *result.error);
  if (pages_without_queues_ >= probe_failure_threshold && settings_.checks.max_reconcile_time > 0s) {
    context_.complain(step, "queues",
                      "--metrics-url has no workqueue_longest_running_processor_seconds, so a work item that "
                      "hangs cannot be seen: give another page, or --max-reconcile-time=0");
  }
}

}  // namespace leasekeeper
