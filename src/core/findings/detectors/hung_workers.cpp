// A worker never finishes. The owner of a --metrics-url has said how long one item may take. Of a page that
// was only found, nobody has: there a whole queue must stand still, and that is a warning long before it is
// proof.
#include <cmath>
#include <utility>

#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

using WorkQueue = ControllerMetrics::WorkQueue;

constexpr Duration restart_after = 1h;

// Each busy worker adds a second of unfinished work in each second.
double count_workers(const WorkQueue& then, const WorkQueue& now) {
  return std::max(
      {1.0, now.workers, std::round((now.unfinished - then.unfinished) / (now.longest - then.longest))});
}

class HungWorkers final : public Detector {
 public:
  using Detector::Detector;

  std::optional<Finding> advance(Step& step) override {
    if (stopwatch_.has_started_over()) finding_.reset();
    const Time read_at = seen_.metrics.read_at();
    if (std::exchange(judged_page_, read_at) != read_at && limit_ > 0s)
      finding_ = settings_.checks.metrics ? judge_longest_item(step) : judge_queues(step);
    return finding_;
  }

  // A work item that began before then may be the one that never ends.
  Time cleared_at() const override {
    if (!settings_.checks.metrics) return long_ago;
    const Duration span = limit_ > 0s ? limit_ + probe_failure_threshold * settings_.probe_interval : 0s;
    const Time time = stopwatch_.since() + std::max(span, 4 * settings_.timings.lease_duration);
    const auto& page = seen_.metrics;
    return page.is_readable() && page.read_at() - page.last().longest_work_item < time ? never : time;
  }

 private:
  struct Stall {
    Stopwatch::Mark mark;
    WorkQueue first;
    double last_longest = 0;
  };

  std::optional<Finding> judge_longest_item(const Step& step) const {
    // The controller's own clock ran on through any pause or outage.
    const Duration longest = seen_.metrics.last().longest_work_item;
    if (std::min(longest, step.now - stopwatch_.since()) <= limit_ ||
        pressure_.level() == PressureLevel::unreachable)
      return std::nullopt;
    return Finding{.urgency = Urgency::when_api_works,
                   .subject = "--max-reconcile-time",
                   .since = step.now - longest,
                   .evidence = "a work item has run for " + format_duration(longest) +
                               ", and --max-reconcile-time is " + format_duration(limit_)};
  }

  // The gauges of a controller that was stopped on purpose freeze. An item that changes while it is worked on
  // waits too, so as many may wait as there are workers.
  std::optional<Finding> judge_queues(Step& step) {
    std::optional<Finding> oldest;
    const auto before = std::exchange(stalls_, {});
    for (const auto& queue : seen_.metrics.last().busy_queues) {
      const auto known = before.find(queue.name);
      const bool stands = known != before.end() && known->second.first.finished == queue.finished &&
                          known->second.last_longest < queue.longest &&
                          queue.waiting > count_workers(known->second.first, queue);
      auto& stall = stalls_[queue.name] = stands ? known->second : Stall{stopwatch_.mark(step.now), queue};
      stall.last_longest = queue.longest;
      if (!stopwatch_.has_run(step, stall.mark, limit_) || (oldest && oldest->since <= stall.mark.time))
        continue;
      oldest = {.certainty = stopwatch_.has_run(step, stall.mark, restart_after) ? Certainty::proof
                                                                                 : Certainty::warning,
                .subject = queue.name,
                .since = stall.mark.time,
                .evidence = "its work queue \"" + queue.name +
                            "\" has items waiting, and has finished none for " +
                            format_since(stall.mark.time, step.now)};
    }
    return oldest;
  }

  const Duration limit_ = settings_.checks.max_reconcile_time;
  Time judged_page_ = long_ago;
  std::map<std::string, Stall> stalls_;  // by the queue's name
  std::optional<Finding> finding_;
};

}  // namespace

DetectorPointer detect_hung_workers(Observations& seen) { return std::make_unique<HungWorkers>(seen); }

}  // namespace leasekeeper
