#include "core/proxy/lease_evidence.h"

#include <csignal>
#include <utility>

#include "core/recorded_timings.h"

namespace leasekeeper {
namespace {

// An elector gives up within its duration of its first failure. client-go may then try to release, for a
// while.
Duration time_to_give_up(Duration duration) { return duration * 3 / 2; }

}  // namespace

bool is_named_after(const LeaseName& lease, const std::string& owner) {
  return !owner.empty() && ("-" + lease.name + "-").find("-" + owner + "-") != std::string::npos;
}

void LeaseEvidence::on_request(Time now, const LeaseRequest& request) {
  called_at_ = now;
  has_elector_ |= request.from_elector;
  if (tenure_) {
    tenure_->trying_since = std::min(tenure_->trying_since, now);
    ++tenure_->unanswered;
  }
  // No elector's deadline is as long as its duration, so one that still tries has outlived a loss.
  if (tenure_ && tenure_->duration > 0s && now - tenure_->duration > tenure_->trying_since)
    tenure_->outlived_loss = true;
  const auto& write = request.write;
  if (write && !write->holder.value_or("").empty() && write->duration > 0s) stated_ = write->duration;
}

void LeaseEvidence::on_result(Time now, const LeaseResult& result) {
  const auto& write = result.request.write;
  const bool succeeded = result.outcome == Outcome::ok;
  const bool is_gone = result.outcome == Outcome::not_found || (succeeded && write && write->deletes);
  if (tenure_) {
    tenure_->failed |= !succeeded;
    tenure_->unanswered = std::max(tenure_->unanswered - 1, 0);
  }
  if (!is_gone && (!result.record || (record_ && record_->uid == result.record->uid &&
                                      record_->version > result.record->version)))
    return;

  const auto record = is_gone ? std::nullopt : result.record;
  if (succeeded && write) on_written(now, *write, record);
  if (tenure_ && (!record || record->holder != tenure_->holder)) tenure_->lost = tenure_->failed = true;
  learn(now, record);
}

void LeaseEvidence::on_written(Time now, const LeaseRequest::Write& write,
                               const std::optional<LeaseRecord>& record) {
  const std::string holder = record ? record->holder : "";
  // A write claims the Lease only if it changes the holder or renewTime. Any other is an edit.
  const bool claims =
      !holder.empty() && (!record_ || record_->holder != holder ||
                          (!write.renew_time.empty() && write.renew_time != record_->renew_time));
  if (tenure_ && tenure_->holder == holder) {
    tenure_ = {.holder = holder, .duration = record->duration, .renewed_at = now, .renewed = true};
  } else if (claims && !holds()) {
    tenure_ = {.holder = holder, .duration = record->duration, .renewed_at = now};
  } else if (tenure_ && tenure_->failed && holder.empty()) {
    tenure_->lost = true;  // client-go releases as it gives up, which is no choice of the controller's
  } else {
    tenure_.reset();
  }
}

void LeaseEvidence::learn(Time now, const std::optional<LeaseRecord>& record) {
  if (!record || !record_ || record->renew_time != record_->renew_time) changed_at_ = now;
  record_ = record;
  if (!record) return;
  exits_on_loss_ |= record->annotations.contains(annotation::exits_on_loss);
  was_kept_ |= record->annotations.contains(annotation::timings);
  const auto timings = recorded_timings(*record);
  const Duration shown = timings ? timings->lease_duration : record->duration;
  if (!record->holder.empty() && shown >= shortest_proxied_duration && shown <= 1h)
    shown_ = std::max(shown_, shown);
}

void LeaseEvidence::restore(Time now, const LeaseMemory::Entry& entry) {
  called_at_ = now;
  has_elector_ = entry.has_elector;
  exits_on_loss_ = entry.exits_on_loss;
  stated_ = entry.duration;
  if (!entry.holder.empty())
    tenure_ = {.holder = entry.holder, .duration = entry.duration, .renewed_at = now};
}

bool LeaseEvidence::renews(const LeaseRequest::Write& write) const {
  return holds() && write.holder == tenure_->holder && write.duration > 0s;
}

bool LeaseEvidence::advance(Wakeup& step, const Report& report, const LeaseName& name, bool holds_others) {
  const bool was_paused = last_report_.state == ControllerState::paused;
  const bool ended = last_report_.alive() && report.state != ControllerState::absent &&
                     (!report.alive() || report.process != last_report_.process);
  const bool exited = ended && tenure_ && gave_up(step.now, report) && !may_be_heartbeat(name, holds_others);
  last_report_ = {.state = report.state, .process = report.process, .quitting = report.quitting};
  if (ended) tenure_.reset();

  if (tenure_ && (was_paused || report.state == ControllerState::paused)) {
    // A paused process cannot renew. If it was failing, that is dated half a duration back, so that an exit
    // on the resume counts as giving up.
    if (tenure_->trying_since != never) tenure_->trying_since = step.now - tenure_->duration / 2;
    resumed_at_ = step.now;
  } else if (tenure_ && tenure_->duration > 0s) {
    const Time since =
        tenure_->trying_since != never ? tenure_->trying_since : std::max(tenure_->renewed_at, resumed_at_);
    if (step.due_or_wake(since + time_to_give_up(std::min(tenure_->duration, longest_duration))))
      tenure_.reset();
  }
  return exited && !std::exchange(exits_on_loss_, true);
}

// Not an end that was asked for, nor a kill by the kernel or the kubelet, as far as those can be told.
bool LeaseEvidence::gave_up(Time now, const Report& report) const {
  const bool by_itself = report.ending == Ending::exited && !last_report_.quitting &&
                         report.exit_status != 128 + SIGKILL && report.exit_status != 128 + SIGTERM;
  // With no exit status, as in the hook form, a kill cannot be told, and only an exit at a likely deadline
  // counts.
  const bool failing =
      (tenure_->failed && report.exit_status != unknown_status) || tenure_->struggles(now, tenure_->duration);
  return by_itself && tenure_->renewed && tenure_->duration > 0s && failing && !tenure_->outlived_loss;
}

// A heartbeat fails together with the election for which the process exits. It is often named after its
// holder, and has no acquireTime.
bool LeaseEvidence::may_be_heartbeat(const LeaseName& name, bool holds_others) const {
  return is_named_after(name, tenure_->holder) ||
         (holds_others && (!record_ || record_->acquire_time.empty()));
}

}  // namespace leasekeeper
