#include "core/verdicts/work_queues.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr int readings_in_the_limit = 10;

}  // namespace

std::optional<Finding> WorkQueues::advance(Step& step) {
  const auto& checks = settings_.checks;
  if (!checks.found_metrics || checks.max_reconcile_time == 0s) return std::nullopt;

  // A page that cannot be read may cost the controller a log line, or a TokenReview, each time.
  const int readings = useless_pages_ < probe_failure_threshold ? readings_in_the_limit : 1;
  if (!probed_) probed_ = stopwatch_.mark(step.now);
  if (probe_ == 0 &&
      stopwatch_.has_run(step, *probed_, std::max<Duration>(checks.max_reconcile_time / readings, 1s))) {
    probed_ = stopwatch_.mark(step.now);
    probe_ = step.send(Probe{.kind = Probe::Kind::metrics, .timeout = 10s});
  }
  return finding_;
}

void WorkQueues::on_result(Step& step, const ProbeResult& result) {
  if (result.id != probe_) return;
  probe_ = 0;
  const bool is_useless = result.error || !result.metrics.has_work_queues;
  useless_pages_ = is_useless ? std::min(useless_pages_ + 1, probe_failure_threshold) : 0;
  if (result.error) return;

  finding_.reset();
  const Duration limit = settings_.checks.max_reconcile_time;
  const auto before = std::exchange(stalls_, {});
  for (const auto& queue : result.metrics.backlogs) {
    const auto known = before.find(queue.name);
    const bool has_moved = known == before.end() || known->second.finished != queue.finished;
    const auto& stall = stalls_[queue.name] =
        has_moved ? Stall{stopwatch_.mark(step.now), queue.finished} : known->second;
    if (!stopwatch_.has_run(step, stall.mark, limit) || (finding_ && finding_->since <= stall.mark.time))
      continue;
    finding_ = {Stuck::workers_hang,
                "its work queue \"" + queue.name + "\" has items waiting, and has finished none for " +
                    format_since(stall.mark.time, step.now),
                stall.mark.time, !stopwatch_.has_run(step, stall.mark, std::max(limit, restart_after))};
  }
}

void WorkQueues::forget(Step& step) {
  step.cancel(probe_);
  stalls_.clear();
  finding_.reset();
  probed_.reset();
  useless_pages_ = 0;
}

}  // namespace leasekeeper
