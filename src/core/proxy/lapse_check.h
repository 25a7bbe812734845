#pragma once

#include "core/api/lease_calls.h"
#include "core/api/side_call.h"

namespace leasekeeper {

// Why a permit has lapsed. In an outage a new process could not start either. But if the Lease is read at
// once while a dry run of its update hangs or fails, etcd is not the cause: admission is, and the webhook
// that it waits for may be the paused controller.
class LapseCheck {
 public:
  LapseCheck(const LeaseName& lease, const Settings& settings)
      : settings_(settings), call_(lease, settings.timings) {}

  void advance(Step& step, bool lapsed, const LeaseCalls& renewals);
  void on_answer(Step& step, const Answer& answer);
  bool in_outage() const { return read_at_ != never && !answered_; }
  bool admission_blocks() const { return admission_blocks_; }

 private:
  const Settings& settings_;
  SideCall call_;
  Time read_at_ = never;  // while the permit has not lapsed
  bool answered_ = false;
  int failed_dry_runs_ = 0;  // in a row, each between two quick reads
  bool admission_blocks_ = false;
};

}  // namespace leasekeeper
