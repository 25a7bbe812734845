#pragma once

#include "core/events.h"

namespace leasekeeper {

// Whether a program exits when it loses a Lease. If it does, a pause is better than what would happen anyway.
// If it does not, a pause takes it off the air, so this is believed only on proof, and can be unlearned.
// Replicas share it through annotation::exits_on_loss, which is called the mark here.
class LossHabit {
 public:
  void on_program(const std::string& program);
  void on_renewed() { has_renewed_ = true; }  // by its own write
  // `by_own_update`: this is the reply to one of the controller's, which replaced the whole Lease.
  void on_record(const LeaseRecord& record, bool by_own_update = false);
  void on_exit() { is_unmarked_ = !seen_.survives && !seen_.program.empty() && !is_marked(); }
  // It may as well have been killed, unless it happens twice at the same time into an outage.
  void on_death_without_status(Duration after_first_failure, Duration lease_duration);
  void on_survival();
  void forget_version() { uid_.clear(); }

  bool exits() const { return has_renewed_ && !seen_.survives && (is_unmarked_ || is_marked()); }

  bool needs_write() const { return seen_.survives ? is_marked() : is_unmarked_ && has_renewed_; }
  void annotate(Annotations& annotations, const std::string& time) const;

  LossRecord memory() const;
  void restore(const LossRecord& memory);

 private:
  bool is_marked() const { return !seen_.program.empty() && marked_program_ == seen_.program; }

  LossRecord seen_;
  bool has_renewed_ = false;
  bool is_unmarked_ = false;  // It is known to exit, and the Lease does not say so yet.
  std::string marked_program_;
  std::string uid_;  // these two are of the last record
  std::uint64_t version_ = 0;
};

}  // namespace leasekeeper
