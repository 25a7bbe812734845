// How long a write to the Lease takes.
#include <fmt/core.h>

#include <algorithm>

#include "cli/doctor/checks.h"
#include "kube/lease_json.h"
#include "kube/leases.h"

namespace leasekeeper::cli::doctor {
namespace {

constexpr int write_count = 5;

// It would change nothing even if it were no dry run, but for creating a free Lease.
kube::ApiRequest dry_run(const Setup& setup, const std::optional<LeaseRecord>& base) {
  const auto& namespace_name = setup.session.namespace_name();
  const auto& name = setup.options.settings.lease;
  return {.method = base ? "PUT" : "POST",
          .path = kube::leases_path(namespace_name) + (base ? "/" + name : "") + "?dryRun=All",
          .body = base ? kube::encode_annotated(*base, base->annotations)
                       : kube::encode_lease({}, namespace_name, name)};
}

// With room for twice the latency.
std::string timings_that_fit(Duration latency, const Timings& timings) {
  const auto whole = [](Duration span) -> Duration { return std::chrono::ceil<std::chrono::seconds>(span); };
  const Duration retry_period = std::max(timings.retry_period, whole(latency));
  const Duration deadline = whole(retry_period + std::max(4 * latency, retry_period));
  const Duration duration = whole(deadline + timings.margin());
  return fmt::format("--lease-duration {} --renew-deadline {} --retry-period {} --max-lease-duration {}",
                     format_duration(duration), format_duration(deadline), format_duration(retry_period),
                     format_duration(std::max(4 * duration, timings.max_lease_duration)));
}

}  // namespace

Writes try_writes(const Setup& setup) {
  Writes writes;
  std::optional<LeaseRecord> base;
  for (int count = 0; count < write_count; ++count) {
    if (count == 0 || writes.last.outcome == Outcome::conflict) {
      auto reply = setup.session.read_lease(setup.options.settings.lease);
      if (!reply.record && reply.outcome != Outcome::not_found) {
        writes.last = {.outcome = reply.outcome, .error = "the Lease cannot be read"};
        break;
      }
      base = std::move(reply.record);
    }
    const Time sent = now();
    writes.last = setup.session.call_once(dry_run(setup, base));
    // A conflict with the holder's renewal is a whole round trip too.
    if (writes.last.outcome != Outcome::ok && writes.last.outcome != Outcome::conflict) break;
    writes.latencies.push_back(now() - sent);
  }
  return writes;
}

Diagnoses check_writes(const Writes& writes, const Settings& settings) {
  if (const auto outcome = writes.last.outcome; outcome != Outcome::ok && outcome != Outcome::conflict) {
    return {{Grade::fault, "a dry run failed: " + writes.last.error,
             outcome == Outcome::not_found ? "create the namespace, or choose another with --namespace"
                                           : remedy_for(outcome)}};
  }
  auto latencies = writes.latencies;
  std::sort(latencies.begin(), latencies.end());
  const Duration median = latencies.at(latencies.size() / 2);
  // The slack must hold one write that is lost and one that is not.
  const Duration limit = settings.timings.slack() / 2;
  const auto text =
      fmt::format("{} dry runs took {} (median) and {} (slowest); the timings allow {}", latencies.size(),
                  format_duration(median), format_duration(latencies.back()), format_duration(limit));
  const auto longer = "if that is usual here, give " + timings_that_fit(latencies.back(), settings.timings);
  if (median > limit) return {{Grade::fault, text, longer}};
  if (latencies.back() > limit) return {{Grade::warning, text, longer}};
  if (median <= settings.slow_latency) return {{.text = text}};
  return {{Grade::warning, text + ", but this counts as slow, which holds back starts",
           "if that is usual here, give --slow-latency " + format_duration(2 * latencies.back())}};
}

}  // namespace leasekeeper::cli::doctor
