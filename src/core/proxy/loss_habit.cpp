#include "core/proxy/loss_habit.h"

#include <utility>

namespace leasekeeper {

void LossHabit::on_program(const std::string& program) {
  if (program.empty() || program == seen_.program) return;
  if (!seen_.program.empty()) is_unmarked_ = false;
  seen_ = {program};
}

// A mark that goes with its Lease, or that the controller drops unawares, is put back. Any other has been
// removed on purpose.
void LossHabit::on_record(const LeaseRecord& record, bool by_own_update) {
  const bool is_another_lease = std::exchange(uid_, record.uid) != record.uid;
  if (!is_another_lease && record.version <= version_) return;
  version_ = record.version;
  const bool was_marked = is_marked();
  const auto mark = record.annotation_value(annotation::exits_on_loss);
  marked_program_ = mark.substr(std::min(mark.find(' '), mark.size() - 1) + 1);
  is_unmarked_ = !is_marked() && (is_unmarked_ || (was_marked && (is_another_lease || by_own_update)));
}

void LossHabit::on_death_without_status(Duration after_first_failure, Duration lease_duration) {
  const Duration before = std::exchange(seen_.died_after, after_first_failure);
  const Duration tolerance = std::max<Duration>(lease_duration / 20, 300ms);
  if (before > 0s && abs(after_first_failure - before) <= tolerance) on_exit();
}

void LossHabit::on_survival() {
  seen_.survives = true;
  is_unmarked_ = false;
}

void LossHabit::annotate(Annotations& annotations, const std::string& time) const {
  if (!needs_write()) return;
  annotations[annotation::exits_on_loss] = time + " " + seen_.program;
  if (seen_.survives) annotations.erase(annotation::exits_on_loss);
}

LossRecord LossHabit::memory() const {
  if (!exits() && !seen_.survives && seen_.died_after == 0s) return {};
  return {seen_.program, exits(), seen_.survives, seen_.died_after};
}

void LossHabit::restore(const LossRecord& memory) {
  seen_ = memory;
  has_renewed_ = is_unmarked_ = memory.exits && !memory.program.empty();
}

}  // namespace leasekeeper
