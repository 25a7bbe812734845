#include "cli/status_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "cli/lease_facts.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

std::vector<std::string> pending_requests(const LeaseRecord& lease) {
  std::vector<std::string> names;
  for (const std::string_view key : {annotation::restart, annotation::step_down}) {
    if (!pending_request(lease, key).empty()) names.emplace_back(key.substr(annotation::prefix.size()));
  }
  return names;
}

Cell notes(const LeaseRecord& lease) {
  std::vector<std::string> parts;
  if (lease.holder.empty()) parts.emplace_back("free");
  if (looks_expired(lease)) parts.emplace_back("expired");
  if (const auto end = paused_until(lease); !end.empty()) parts.push_back("paused until " + end);
  for (const auto& name : pending_requests(lease)) parts.push_back(name + " requested");
  const auto colour = looks_expired(lease) ? Colour::red : parts.empty() ? Colour::none : Colour::yellow;
  if (!lease.holder.empty() && !held_by_leasekeeper(lease)) parts.emplace_back("not a leasekeeper");
  return {fmt::format("{}", fmt::join(parts, ", ")), colour};
}

Cell age_cell(const std::string& time) {
  const auto age = age_of(time);
  return {age ? format_age(*age) + " ago" : ""};
}

std::string lease_table(const std::vector<NamedLease>& leases) {
  std::vector<Row> rows;
  for (const auto& [name, lease] : leases) {
    const auto controller = reported(lease, annotation::controller);
    const auto pressure = reported(lease, annotation::pressure);
    rows.push_back({{name},
                    {lease.holder},
                    {std::to_string(lease.term)},
                    age_cell(lease.renew_time),
                    {lease.duration > 0s ? format_duration(lease.duration) : ""},
                    {controller, controller == "running" ? Colour::green : Colour::yellow},
                    {pressure, pressure == "healthy" ? Colour::green : Colour::yellow},
                    notes(lease)});
  }
  return format_table({"LEASE", "HOLDER", "TERM", "RENEWED", "DURATION", "CONTROLLER", "PRESSURE", "NOTES"},
                      std::move(rows));
}

std::string event_table(const Status& status) {
  if (!status.events_error.empty())
    return paint({"Events are not shown: " + status.events_error, Colour::yellow}) + "\n";
  if (status.events.empty()) return "No recent Events.\n";
  std::vector<Row> rows;
  for (const auto& event : status.events) {
    rows.push_back({age_cell(event.time),
                    {event.object},
                    {event.reason, event.type == "Warning" ? Colour::yellow : Colour::none},
                    {event.message}});
  }
  return format_table({"WHEN", "OBJECT", "EVENT", "MESSAGE"}, std::move(rows));
}

std::string or_null(const std::string& text) { return text.empty() ? "null" : json_quote(text); }

template <typename Items, typename Format>
std::string json_array(const Items& items, Format format) {
  std::vector<std::string> parts;
  std::transform(items.begin(), items.end(), std::back_inserter(parts), format);
  return fmt::format("[{}]", fmt::join(parts, ","));
}

std::string event_json(const PastEvent& event) {
  return fmt::format(R"({{"time":{},"type":{},"object":{},"reason":{},"message":{}}})", or_null(event.time),
                     json_quote(event.type), json_quote(event.object), json_quote(event.reason),
                     json_quote(event.message));
}

// Without the braces, so that the Events can follow.
std::string json_members(const std::string& namespace_name, const NamedLease& named) {
  const auto& lease = named.record;
  const auto age = age_of(lease.renew_time);
  return fmt::format(
      R"("namespace":{},"name":{},"holder":{},"term":{},"durationSeconds":{},"renewTime":{},"ageSeconds":{},)"
      R"("expired":{},"leasekeeper":{},"mode":{},"controller":{},"pressure":{},"pausedUntil":{},"requests":{})",
      json_quote(namespace_name), json_quote(named.name), or_null(lease.holder), lease.term,
      lease.duration / 1s, or_null(lease.renew_time), age ? fmt::format("{:.3f}", to_seconds(*age)) : "null",
      looks_expired(lease), held_by_leasekeeper(lease), or_null(reported(lease, annotation::mode)),
      or_null(reported(lease, annotation::controller)), or_null(reported(lease, annotation::pressure)),
      or_null(paused_until(lease)), json_array(pending_requests(lease), json_quote));
}

}  // namespace

std::string as_table(const Status& status) {
  if (status.leases.empty()) return fmt::format("No Leases in namespace \"{}\".\n", status.namespace_name);
  return lease_table(status.leases) + (status.of_one_lease ? "\n" + event_table(status) : "");
}

std::string as_json(const Status& status) {
  if (status.of_one_lease) {
    return fmt::format("{{{},\"events\":{}}}\n", json_members(status.namespace_name, status.leases.at(0)),
                       status.events_error.empty() ? json_array(status.events, event_json) : "null");
  }
  const auto object = [&](const NamedLease& lease) {
    return "{" + json_members(status.namespace_name, lease) + "}";
  };
  return json_array(status.leases, object) + "\n";
}

std::string gist(const Status& status) {
  std::string text;
  for (const auto& [name, lease] : status.leases) {
    text += fmt::format("{} {} {} {} {}", name, lease.holder, lease.term, lease.duration.count(),
                        notes(lease).text);
    for (const auto* key : {annotation::controller, annotation::starts, annotation::pressure}) {
      text += " " + reported(lease, key);
    }
  }
  return text;
}

}  // namespace leasekeeper::cli
