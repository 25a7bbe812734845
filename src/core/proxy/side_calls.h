#pragma once

#include "core/proxy/loss_habit.h"
#include "core/settings.h"
#include "core/step.h"

// The keeper's calls on a proxied Lease that are no part of an election.
namespace leasekeeper {

// One call at a time, and none within a retry period of the last one's answer.
class SideCall {
 public:
  SideCall(const LeaseName& lease, const Timings& timings) : lease_(lease), timings_(timings) {}

  bool read(Step& step);  // false if it has to wait
  void write(Step& step, LeaseWrite write, std::optional<Duration> timeout = {});
  bool finish(Time now, const Answer& answer);  // false if that is not its answer
  void cancel(Step& step) { step.cancel(id_); }
  bool busy() const { return id_ != 0; }

 private:
  const LeaseName& lease_;
  const Timings& timings_;
  CallId id_ = 0;
  bool failed_ = false;
  Time next_ = long_ago;
};

// Writes or removes annotation::exits_on_loss, whoever holds the Lease, so that every replica knows.
class ExitNote {
 public:
  ExitNote(const LeaseName& lease, const Timings& timings) : call_(lease, timings) {}

  void advance(Step& step, bool needs_write);
  // Gives the record that the answer shows, if that is its answer.
  const LeaseRecord* on_answer(Step& step, const Answer& answer, const LossHabit& habit);

 private:
  SideCall call_;
  bool writing_ = false;
  bool gave_up_ = false;  // The next keeper that holds the Lease writes it.
};

// Whether a Lease that the controller holds by itself is still its own, when a pause is about to end.
class HolderCheck {
 public:
  HolderCheck(const LeaseName& lease, const Timings& timings) : call_(lease, timings) {}

  struct Pause {
    Time since;
    Time could_end_since;  // but for these checks
    int reads_left;
  };

  // True while the process has to stay paused.
  bool withholds(Step& step, Duration duration, Pause& pause);
  // True if the answer shows another holder, or none.
  bool finds_loss(Time now, const Answer& answer, const std::string& holder);
  bool busy() const { return call_.busy(); }
  void cancel(Step& step) { call_.cancel(step); }

 private:
  SideCall call_;
  Time confirmed_at_ = long_ago;
};

// Why a permit has lapsed. In an outage a new process could not start either. But if the Lease is read at
// once while a dry run of its update hangs or fails, etcd is not the cause: admission is, and the webhook
// that it waits for may be the paused controller.
class OutageCheck {
 public:
  OutageCheck(const LeaseName& lease, const Settings& settings)
      : settings_(settings), call_(lease, settings.timings) {}

  void advance(Step& step, bool lapsed, Outcome last_renewal);
  void on_answer(Step& step, const Answer& answer);
  bool in_outage() const { return read_at_ != never && !answered_; }
  bool admission_blocks() const { return admission_blocks_; }

 private:
  const Settings& settings_;
  SideCall call_;
  Time read_at_ = never;  // while the permit has not lapsed
  bool answered_ = false;
  bool in_dry_run_ = false;
  int failed_dry_runs_ = 0;  // in a row, each between two quick reads
  bool admission_blocks_ = false;
};

}  // namespace leasekeeper
