#pragma once

#include <utility>

#include "core/settings.h"
#include "core/step.h"

// The keeper's calls on a Lease that are no part of an election.
namespace leasekeeper {

// One call at a time, and none within a retry period of the last one's answer.
class SideCall {
 public:
  SideCall(const LeaseName& lease, const Timings& timings, Target target = Target::lease)
      : lease_(lease), timings_(timings), target_(target) {}

  // False if it has to wait.
  bool read(Step& step) {
    if (busy() || !step.due_or_wake(next_)) return false;
    send(step, std::nullopt, std::min<Duration>(timings_.renew_deadline, 10s));
    return true;
  }

  void write(Step& step, LeaseWrite write, std::optional<Duration> timeout = {}) {
    send(step, std::move(write), timeout.value_or(timings_.renew_deadline));
  }

  // False if that is not its answer.
  bool finish(Time now, const Answer& answer) {
    if (answer.id != id_) return false;
    id_ = 0;
    failed_ = answer.reply.outcome == Outcome::failed;
    next_ = now + std::clamp<Duration>(answer.reply.retry_after,
                                       std::min<Duration>(timings_.retry_period, 2s), 1min);
    return true;
  }

  void cancel(Step& step) { step.cancel(id_); }
  bool busy() const { return id_ != 0; }
  bool wrote() const { return wrote_; }  // in its last call

 private:
  void send(Step& step, std::optional<LeaseWrite> write, Duration timeout) {
    wrote_ = write.has_value();
    id_ = step.send(Call{.target = target_,
                         .write = std::move(write),
                         .timeout = timeout,
                         .fresh_connection = failed_,
                         .lease = lease_});
  }

  const LeaseName& lease_;
  const Timings& timings_;
  const Target target_;
  CallId id_ = 0;
  bool failed_ = false;
  bool wrote_ = false;
  Time next_ = long_ago;
};

// Changes the annotations of a Lease, whoever holds it.
class AnnotationEdit {
 public:
  AnnotationEdit(const LeaseName& lease, const Timings& timings) : call_(lease, timings) {}

  // It gives up on a Lease that is gone or may not be written, until the next time that it is wanted.
  void advance(Step& step, bool is_wanted) {
    gave_up_ &= is_wanted;
    if (is_wanted && !gave_up_) call_.read(step);
  }

  // Gives the record that the answer shows, if that is its answer.
  const LeaseRecord* on_answer(Step& step, const Answer& answer,
                               const std::function<void(Annotations&)>& edit) {
    if (!call_.finish(step.now, answer)) return nullptr;
    const auto& record = answer.reply.record;
    gave_up_ = answer.reply.outcome == Outcome::not_found || is_refusal(answer.reply.outcome);
    if (!record) return nullptr;
    auto annotations = record->annotations;
    if (!call_.wrote()) edit(annotations);
    if (annotations != record->annotations)
      call_.write(step, with_annotations(*record, std::move(annotations)));
    return &*record;
  }

  bool busy() const { return call_.busy(); }

 private:
  SideCall call_;
  bool gave_up_ = false;
};

}  // namespace leasekeeper
