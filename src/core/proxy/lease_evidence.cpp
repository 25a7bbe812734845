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
  last_request_ = std::max(last_request_, request.id.number);
  has_elector_ |= request.from_elector;
  // One that is on its way out may still try to release the Lease, but not for this long.
  if (now - duration() > lost_at_) habit_.on_survival();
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
  has_result_ = true;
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
  if (record) habit_.on_record(*record, write && !write->merges && write->version != 0);
}

void LeaseEvidence::on_handed_back(Time now, const LeaseRecord& record) {
  tenure_ = {.holder = record.holder, .duration = record.duration, .renewed_at = now, .renewed = true};
  learn(now, record);
}

void LeaseEvidence::on_written(Time now, const LeaseRequest::Write& write,
                               const std::optional<LeaseRecord>& record) {
  const std::string holder = record ? record->holder : "";
  // A write claims the Lease only if it changes the holder or renewTime. Any other is an edit.
  const bool claims =
      !holder.empty() && (!record_ || record_->holder != holder ||
                          (!write.renew_time.empty() && write.renew_time != record_->renew_time));
  if (!holder.empty() && write.holder == holder && std::exchange(lost_at_, never) < now) habit_.on_survival();
  if (tenure_ && tenure_->holder == holder) {
    if (claims) habit_.on_renewed();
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
  if (!record || !record_ || record->version != record_->version) last_request_before_record_ = last_request_;
  record_ = record;
  if (!record) return;
  was_kept_ |= record->annotations.contains(annotation::timings);
  const auto timings = recorded_timings(*record);
  const Duration shown = timings ? timings->lease_duration : record->duration;
  if (!record->holder.empty() && shown >= shortest_proxied_duration && shown <= 1h)
    shown_ = std::max(shown_, shown);
}

std::uint64_t LeaseEvidence::version_known_to(const LeaseRequest& read) const {
  const bool is_later = !read.write && !read.may_be_cached && read.id.number > last_request_before_record_;
  return is_later && record_ ? record_->version : 0;
}

void LeaseEvidence::forget_versions() {
  if (record_) record_->version = 0;
  habit_.forget_version();
}

void LeaseEvidence::restore(Time now, const LeaseMemory::Entry& entry) {
  called_at_ = now;
  has_result_ = true;
  has_elector_ = entry.has_elector;
  habit_.restore(entry.on_loss);
  stated_ = entry.duration;
  if (!entry.holder.empty())
    tenure_ = {.holder = entry.holder, .duration = entry.duration, .renewed_at = now};
}

// Where the elector names itself, the controller's other clients are left alone.
bool LeaseEvidence::is_electors(const LeaseRequest& request) const {
  const auto& write = request.write;
  if (write && (write->deletes || !write->opaque.empty())) return false;
  return has_elector_ ? request.from_elector : is_election() || (write && renews(*write));
}

bool LeaseEvidence::renews(const LeaseRequest::Write& write) const {
  return holds() && write.holder == tenure_->holder && write.duration > 0s;
}

void LeaseEvidence::advance(Wakeup& step, const Report& report, const LeaseName& name, bool holds_others) {
  const bool was_paused = last_report_.state == ControllerState::paused;
  const bool ended = last_report_.alive() && report.state != ControllerState::absent &&
                     (!report.alive() || report.process != last_report_.process);
  habit_.on_program(report.program);
  if (ended && tenure_ && !may_be_heartbeat(name, holds_others)) on_ended(step.now, report);
  last_report_ = {.state = report.state, .process = report.process, .quitting = report.quitting};
  if (ended) tenure_.reset();
  if (ended || report.state != ControllerState::running) {
    lost_at_ = never;
  } else if (tenure_ && tenure_->renewed && tenure_->duration > 0s &&
             tenure_->struggles(step.now, tenure_->duration)) {
    lost_at_ = std::min(lost_at_, tenure_->trying_since + std::min(tenure_->duration, longest_duration));
  }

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
}

// An end that was asked for shows nothing, nor does one by a signal, as from the kernel or the kubelet.
void LeaseEvidence::on_ended(Time now, const Report& report) {
  const bool by_itself = report.ending == Ending::exited && !last_report_.quitting &&
                         !(report.exit_status > 128 && report.exit_status < 128 + NSIG);
  if (!by_itself || !tenure_->renewed || tenure_->duration == 0s || tenure_->outlived_loss) return;
  const bool struggled = tenure_->struggles(now, tenure_->duration);
  if (report.exit_status != unknown_status) {
    if (struggled || tenure_->failed) habit_.on_exit();
  } else if (struggled) {
    habit_.on_death_without_status(now - tenure_->trying_since, tenure_->duration);
  }
}

// A heartbeat fails together with the election for which the process exits. It is often named after its
// holder, and has no acquireTime.
bool LeaseEvidence::may_be_heartbeat(const LeaseName& name, bool holds_others) const {
  return is_named_after(name, tenure_->holder) ||
         (holds_others && (!record_ || record_->acquire_time.empty()));
}

}  // namespace leasekeeper
