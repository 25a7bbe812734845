#include "cli/lease_facts.h"

#include <algorithm>

namespace leasekeeper::cli {

bool held_by_leasekeeper(const LeaseRecord& lease) {
  return !lease.holder.empty() && lease.annotation_value(annotation::reported_by) == lease.holder;
}

std::string reported(const LeaseRecord& lease, std::string_view key) {
  return std::string(held_by_leasekeeper(lease) ? lease.annotation_value(key) : "");
}

std::optional<Duration> age_of(const std::string& time) {
  const auto then = parse_time(time);
  if (!then) return std::nullopt;
  return std::chrono::system_clock::now() - *then;
}

std::string format_age(Duration age) {
  if (age >= 48h) return std::to_string(age / 24h) + "d";
  if (age >= 10min) return format_duration(std::chrono::floor<std::chrono::minutes>(age));
  return format_duration(std::chrono::floor<std::chrono::seconds>(std::max<Duration>(age, 0s)));
}

bool looks_expired(const LeaseRecord& lease) {
  return !lease.holder.empty() && lease.duration > 0s && age_of(lease.renew_time) > lease.duration;
}

std::string paused_until(const LeaseRecord& lease) {
  const std::string end(lease.annotation_value(annotation::pause));
  return age_of(end).value_or(0s) < 0s ? end : "";
}

std::string pending_request(const LeaseRecord& lease, std::string_view key) {
  const auto value = lease.annotation_value(key);
  const bool pending = value.starts_with(std::to_string(lease.term) + ":") &&
                       value != lease.annotation_value(annotation::obeyed);
  return std::string(pending ? value : "");
}

}  // namespace leasekeeper::cli
