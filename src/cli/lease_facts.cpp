#include "cli/lease_facts.h"

#include <algorithm>

#include "core/recorded_timings.h"

namespace leasekeeper::cli {

std::string reported(const LeaseRecord& lease, std::string_view key) {
  return std::string(held_by_leasekeeper(lease) ? lease.annotation_value(key) : "");
}

std::string current_report(const LeaseRecord& lease, std::string_view key) {
  const bool is_stale = age_of(lease.renew_time) > lease.duration - timings_of(lease).margin() * 9 / 8;
  return is_stale && held_by_leasekeeper(lease) ? "unknown" : reported(lease, key);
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

Timings timings_of(const LeaseRecord& lease) {
  if (const auto recorded = recorded_timings(lease)) return *recorded;
  const bool is_usual = lease.duration >= shortest_proxied_duration && lease.duration <= 5min;
  return is_usual
             ? GivenTimings{.max_lease_duration = usual_stretch * lease.duration}.for_duration(lease.duration)
             : Timings{};
}

bool blocks_standbys(const LeaseRecord& lease, const Timings& timings) {
  // No elector sets a duration of over an hour on purpose, so that needs no silence to be worth a word.
  const bool silent =
      lease.duration > 1h || age_of(lease.renew_time).value_or(1h) > timings.max_lease_duration;
  return !lease.holder.empty() && lease.duration > timings.longest_usual_wait() && silent;
}

Failures recent_failures(const LeaseRecord& lease) {
  auto failures = Failures::parse(lease.annotation_value(annotation::failures));
  return age_of(failures.last).value_or(failure_memory) < failure_memory ? failures : Failures{};
}

std::optional<FindingNote> recent_finding(const Annotations& annotations) {
  auto note = FindingNote::read(annotations);
  return note && age_of(note->time).value_or(FindingNote::memory) < FindingNote::memory ? note : std::nullopt;
}

std::string describe(const FindingNote& note) {
  const auto* what = note.certainty == name(Certainty::suspicion) ? " was suspected " : " was found stuck ";
  return "the controller in " + note.replica + what + format_age(age_of(note.time).value_or(0s)) +
         " ago: " + note.evidence;
}

std::vector<Interruption> interruptions_of(const LeaseRecord& lease) {
  return Interruption::read(held_by_leasekeeper(lease) ? lease.annotations : Annotations{});
}

std::string paused_until(const LeaseRecord& lease) {
  const std::string end(lease.annotation_value(annotation::pause));
  return age_of(end).value_or(0s) < 0s && !another_elector_has_led(lease) ? end : "";
}

std::string pending_request(const LeaseRecord& lease, std::string_view key) {
  const auto value = lease.annotation_value(key);
  const bool pending = value.starts_with(std::to_string(lease.term) + ":") &&
                       value != lease.annotation_value(annotation::obeyed);
  return std::string(pending ? value : "");
}

}  // namespace leasekeeper::cli
