#include "soak/checker.h"

#include <fmt/core.h>

#include <algorithm>

namespace leasekeeper::soak {
namespace {

using support::Timings;

std::string describe(const Tenure& tenure) { return fmt::format("pid {} of {}", tenure.pid, tenure.replica); }

// The log has the time at which a renewal was acknowledged, which may be long after it committed. But it was
// sent after the one before was acknowledged, and the Lease cannot expire less than a duration after that.
bool had_run_out(const Tenure& tenure, Time when, const Timings& timings) {
  if (tenure.gave_up <= when) return true;  // It then releases the Lease, and only afterwards stops working.
  const auto acknowledged = std::count_if(tenure.renewals.begin(), tenure.renewals.end(),
                                          [&](Time renewal) { return renewal <= when; });
  const Time sent_after =
      acknowledged >= 2 ? tenure.renewals[acknowledged - 2] : tenure.span.from - timings.renew_deadline;
  return when >= sent_after + timings.lease_duration;
}

// The stated limit of a restore. The first was cut off at the backup, so the Lease comes back as it last saw
// it. The two must still never have run at once.
bool is_erased(const Tenure& first, const Tenure& second, const Disturbances& disturbances) {
  const auto covers = [&](const Span& span) {
    return span.from < second.span.from && second.span.to < span.to;
  };
  return std::ranges::any_of(first.silences, covers) &&
         std::ranges::any_of(disturbances, [&](const auto& restore) {
           return restore.name == restore_of_etcd && covers(restore.span) &&
                  std::ranges::any_of(disturbances, [&](const auto& cut) {
                    return &cut != &restore && cut.effect != Effect::nothing &&
                           (cut.victim == first.replica || cut.victim == everyone) &&
                           cut.span.meets({restore.span.from, restore.span.from});
                  });
         });
}

// A paused controller that ever runs again after another has started counts too.
void find_overlaps(const std::vector<Tenure>& tenures, const Disturbances& disturbances,
                   const Timings& timings, Verdict& verdict) {
  for (auto first = tenures.begin(); first != tenures.end(); ++first) {
    for (auto second = first + 1; second != tenures.end() && second->span.from <= first->span.to; ++second) {
      const Span both{second->span.from, first->span.to};
      if (first->replica == client_go && had_run_out(*first, both.from, timings)) {
        verdict.client_go_overruns.push_back(both.length());
        break;
      }
      if (is_erased(*first, *second, disturbances)) {
        ++verdict.erased_terms;
        continue;
      }
      verdict.overlaps.push_back({fmt::format("{} ran {} after the start of {}", describe(*first),
                                              format_duration(both.length()), describe(*second)),
                                  {both.from, both.from}});
    }
  }
}

// Faults that follow each other so closely that no renewal need have got through between them.
struct Outage {
  Span span;
  bool shared = true;  // none of them singled the replica out
};

std::vector<Outage> outages_of(const std::string& replica, const Disturbances& disturbances,
                               const Timings& timings) {
  std::vector<Outage> outages;
  for (const auto& [name, victim, effect, span] : disturbances) {
    if (effect != Effect::renewals || (victim != replica && victim != everyone)) continue;
    if (outages.empty() || span.from - outages.back().span.to > 2 * timings.retry_period) {
      outages.push_back({span});
    }
    outages.back().span.to = std::max(outages.back().span.to, span.to);
    outages.back().shared &= victim == everyone;
  }
  return outages;
}

void judge_succession(const Tenure& ended, const Tenure& next, const Disturbances& disturbances,
                      const Timings& timings, Verdict& verdict) {
  const Span window{ended.main_last - timings.renew_deadline, std::max(next.span.from, ended.main_last)};
  for (const auto& [name, victim, effect, span] : disturbances) {
    const bool hit = victim == ended.replica || victim == everyone;
    if (hit && effect == Effect::controller && span.meets(window)) return;
  }

  bool after_shared_outage = false;
  for (const auto& [span, shared] : outages_of(ended.replica, disturbances, timings)) {
    if (!span.meets(window) || span.length() < timings.renew_deadline - timings.retry_period) continue;
    if (!shared) return;
    after_shared_outage = true;
  }
  if (after_shared_outage && next.replica == client_go) {
    ++verdict.lost_to_client_go;
    return;
  }
  verdict.needless_restarts.push_back(
      {fmt::format("{} gave way to {} {}", describe(ended), describe(next),
                   after_shared_outage ? "after an outage that hit every keeper" : "for no reason"),
       window});
}

// On giving up, client-go reads the Lease and releases it, whoever holds it by then. One that was stopped in
// its term may do so as it is continued, before it has recorded any more work.
bool ended_by_late_release(const Tenure& ended, const std::vector<Tenure>& tenures,
                           const Disturbances& disturbances, const Timings& timings) {
  const auto is_continued_then = [&](const Tenure& other) {
    return std::ranges::any_of(disturbances, [&](const Disturbance& fault) {
      return fault.victim == client_go && fault.effect == Effect::controller &&
             std::chrono::abs(fault.span.from - other.span.to) <= timings.retry_period &&
             std::chrono::abs(fault.span.to - ended.main_last) <= timings.retry_period;
    });
  };
  return std::any_of(tenures.begin(), tenures.end(), [&](const Tenure& other) {
    const bool ends_then = other.span.to >= ended.span.from &&
                           std::chrono::abs(ended.main_last - other.span.to) <= timings.renew_deadline;
    return other.replica == client_go && other.span.from < ended.span.from &&
           (ends_then || is_continued_then(other));
  });
}

Duration longest_calm(const Span& gap, const Disturbances& disturbances) {
  Duration longest{};
  Time calm_since = gap.from;
  for (const auto& disturbance : disturbances) {
    if (!disturbance.span.meets(gap)) continue;
    longest = std::max(longest, disturbance.span.from - calm_since);
    calm_since = std::max(calm_since, disturbance.span.to);
  }
  return std::max(longest, gap.to - calm_since);
}

}  // namespace

Verdict check(const History& history, Disturbances disturbances, const Timings& timings, Time end) {
  std::sort(disturbances.begin(), disturbances.end(),
            [](const Disturbance& a, const Disturbance& b) { return a.span.from < b.span.from; });
  Verdict verdict;
  const auto& tenures = history.tenures();
  find_overlaps(tenures, disturbances, timings, verdict);

  // client-go's own exits are not leasekeeper's doing. Taking its Lease too soon shows as an overlap.
  for (std::size_t next = 1; next < tenures.size(); ++next) {
    if (tenures[next - 1].replica == client_go) continue;
    if (ended_by_late_release(tenures[next - 1], tenures, disturbances, timings)) {
      ++verdict.released_by_client_go;
    } else {
      judge_succession(tenures[next - 1], tenures[next], disturbances, timings, verdict);
    }
  }

  auto gaps = history.gaps();
  const Span tail{history.last_work().value_or(end - recovery_limit), end};
  if (tail.length() >= recovery_limit) gaps.push_back(tail);
  for (const auto& gap : gaps) {
    const Duration calm = verdict.recoveries.emplace_back(longest_calm(gap, disturbances));
    if (calm < recovery_limit) continue;
    verdict.failures_to_recover.push_back(
        {"no controller worked for " + format_duration(calm) + " with no fault in force", gap});
  }
  return verdict;
}

}  // namespace leasekeeper::soak
