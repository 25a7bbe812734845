#include "core/recorded_timings.h"

namespace leasekeeper {

std::string format_timings(std::int32_t term, const Timings& timings) {
  return std::to_string(term) + ":" + format_duration(timings.lease_duration) + "/" +
         format_duration(timings.renew_deadline) + "/" + format_duration(timings.retry_period) + "/" +
         format_duration(timings.max_lease_duration);
}

std::optional<Timings> recorded_timings(const LeaseRecord& lease) {
  auto text = lease.annotation_value(annotation::timings);
  const auto term = std::to_string(lease.term) + ":";
  if (!text.starts_with(term) || another_elector_has_led(lease)) return std::nullopt;
  text.remove_prefix(term.size());

  Timings timings;
  for (auto* field : {&timings.lease_duration, &timings.renew_deadline, &timings.retry_period,
                      &timings.max_lease_duration}) {
    const auto end = std::min(text.find('/'), text.size());
    *field = parse_duration(text.substr(0, end)).value_or(0s);
    if (*field == 0s) return std::nullopt;
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return timings;
}

}  // namespace leasekeeper
