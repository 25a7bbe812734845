#include "soak/history.h"

#include <algorithm>
#include <stdexcept>

namespace leasekeeper::soak {
namespace {

constexpr Duration shortest_gap = 500ms;

}  // namespace

void History::add(const support::Entry& entry) {
  if (entry.event == "start") {
    const auto later = std::find_if(tenures_.begin(), tenures_.end(),
                                    [&](const Tenure& tenure) { return tenure.span.from > entry.time; });
    tenures_.insert(later, {entry.replica, entry.main_pid, {entry.time, entry.time}, entry.time});
  }
  const auto tenure = std::find_if(tenures_.rbegin(), tenures_.rend(), [&](const Tenure& one) {
    return one.pid == entry.main_pid && one.replica == entry.replica;
  });
  if (tenure == tenures_.rend()) throw std::runtime_error("work without a start: " + format_entry(entry));

  if (entry.time - tenure->span.to >= shortest_gap) tenure->silences.push_back({tenure->span.to, entry.time});
  tenure->span.to = std::max(tenure->span.to, entry.time);
  if (entry.pid != entry.main_pid) return;
  tenure->main_last = std::max(tenure->main_last, entry.time);
  if (entry.event == "renewed") tenure->renewals.push_back(entry.time);
  if (entry.event == "gave-up") tenure->gave_up = entry.time;

  if (entry.event != "work" || entry.time > tenure->gave_up || entry.time < last_work_) return;
  if (last_work_ && entry.time - *last_work_ >= shortest_gap) {
    gaps_.push_back({*last_work_, entry.time});
    if (tenure->span.from <= *last_work_) ++tenure->resumes;
  }
  last_work_ = entry.time;
  last_worker_ = entry.replica;
}

}  // namespace leasekeeper::soak
