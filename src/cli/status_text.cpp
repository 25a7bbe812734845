#include "cli/status_text.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/json.h"
#include "cli/lease_facts.h"
#include "cli/terminal.h"
#include "core/recorded_timings.h"

namespace leasekeeper::cli {
namespace {

std::vector<std::string> pending_requests(const LeaseRecord& lease) {
  std::vector<std::string> names;
  for (const std::string_view key : {annotation::restart, annotation::step_down}) {
    if (!pending_request(lease, key).empty()) names.emplace_back(key.substr(annotation::prefix.size()));
  }
  return names;
}

Cell notes(const NamedLease& named) {
  const auto& lease = named.record;
  std::vector<std::string> parts;
  if (lease.holder.empty()) parts.emplace_back("free");
  if (looks_expired(lease)) parts.emplace_back("expired");
  if (const auto end = paused_until(lease); !end.empty()) parts.push_back("paused until " + end);
  if (blocks_standbys(lease, timings_of(lease))) parts.emplace_back("long wait");
  if (const int count = recent_failures(lease).count; count > 0) {
    parts.push_back(count == 1 ? "failed once" : fmt::format("failed {} times", count));
  }
  if (recent_finding(lease.annotations)) parts.emplace_back("found stuck");
  for (const auto& name : pending_requests(lease)) parts.push_back(name + " requested");
  const auto colour = looks_expired(lease) ? Colour::red : parts.empty() ? Colour::none : Colour::yellow;
  if (!lease.holder.empty() && !held_by_leasekeeper(lease))
    parts.emplace_back(named.watched_because.empty() ? "not a leasekeeper" : "watched");
  if (!reported(lease, annotation::kept_because).empty()) parts.emplace_back("kept");
  return {fmt::format("{}", fmt::join(parts, ", ")), colour};
}

Cell age_cell(const std::string& time) {
  const auto age = age_of(time);
  return {age ? format_age(*age) + " ago" : ""};
}

Cell state_cell(const LeaseRecord& lease, const char* key, const char* good) {
  const auto state = current_report(lease, key);
  return {state, state == good ? Colour::green : Colour::yellow};
}

// In place and by the kubelet. Empty if the holder is no keeper.
std::string restarts(const NamedLease& lease) {
  const auto starts = reported(lease.record, annotation::starts);
  if (starts.empty()) return "";
  return std::to_string(std::clamp(std::strtol(starts.c_str(), nullptr, 10), 1L, 1L << 30) - 1 +
                        lease.container_restarts);
}

std::string paragraph(const Cell& cell) { return "\n" + paint(cell) + "\n"; }

Json last_request(const LeaseRecord& lease) {
  return Json::parse(lease.annotation_value(annotation::requested));
}

std::string describe_last_request(const LeaseRecord& lease) {
  const Json request = last_request(lease);
  if (!request) return "";
  const auto reason = request["reason"].text();
  return paragraph(
      {fmt::format("Last request: {}, by {}, {}{}", request["request"].text(), request["by"].text(),
                   age_cell(request["time"].text()).text, reason.empty() ? "" : ": " + reason)});
}

std::string mode(const NamedLease& named) {
  return named.watched_because.empty() ? reported(named.record, annotation::mode)
                                       : std::string(name(Mode::proxy));
}

std::string describe_keeping(const NamedLease& named) {
  if (!named.watched_because.empty())
    return paragraph({"It is only watched, because " + named.watched_because});
  const auto why = reported(named.record, annotation::kept_because);
  if (why.empty()) return "";
  const auto timings = timings_of(named.record);
  return paragraph({fmt::format(
      "It is kept, because {}; it lasts {}, with a renew deadline of {} and a retry period of {}", why,
      format_duration(timings.lease_duration), format_duration(timings.renew_deadline),
      format_duration(timings.retry_period))});
}

std::string keeping_json(const NamedLease& named) {
  const auto why = named.watched_because.empty() ? reported(named.record, annotation::kept_because)
                                                 : named.watched_because;
  const auto timings = recorded_timings(named.record);
  const auto reason =
      named.watched_for ? std::string(name(*named.watched_for)) : reported(named.record, annotation::keeping);
  return fmt::format(R"("state":{},"reason":{},"why":{},"renewDeadlineSeconds":{},"retryPeriodSeconds":{})",
                     why.empty()                     ? "null"
                     : named.watched_because.empty() ? R"("kept")"
                                                     : R"("watched")",
                     json_or_null(reason), json_or_null(why),
                     timings ? fmt::format("{:.3f}", to_seconds(timings->renew_deadline)) : "null",
                     timings ? fmt::format("{:.3f}", to_seconds(timings->retry_period)) : "null");
}

std::string describe_finding(const std::optional<FindingNote>& note) {
  return note ? paragraph({"Last finding: " + describe(*note), Colour::yellow}) : "";
}

std::string lease_table(const std::vector<NamedLease>& leases) {
  std::vector<Row> rows;
  for (const auto& named : leases) {
    const auto& lease = named.record;
    rows.push_back({{named.name},
                    {lease.holder},
                    {std::to_string(lease.term)},
                    age_cell(lease.renew_time),
                    {lease.duration > 0s ? format_duration(lease.duration) : ""},
                    state_cell(lease, annotation::controller, "running"),
                    state_cell(lease, annotation::pressure, "healthy"),
                    notes(named)});
  }
  return format_table({"LEASE", "HOLDER", "TERM", "RENEWED", "DURATION", "CONTROLLER", "PRESSURE", "NOTES"},
                      std::move(rows));
}

std::string interruption_table(const LeaseRecord& lease) {
  std::vector<Row> rows;
  for (const auto& one : interruptions_of(lease)) {
    rows.push_back({age_cell(one.time),
                    {one.kind},
                    {format_duration(one.length)},
                    {one.cause + (one.priority_level.empty() ? "" : " in " + one.priority_level)},
                    {one.outcome + (one.spared_restart ? ", and spared a restart" : "")}});
  }
  return rows.empty()
             ? ""
             : "\n" + format_table({"ENDED", "INTERRUPTION", "LENGTH", "CAUSE", "OUTCOME"}, std::move(rows));
}

std::string event_table(const Status& status) {
  if (!status.events_error.empty())
    return paint({"Events are not shown: " + status.events_error, Colour::yellow}) + "\n";
  if (status.events.empty()) return "No recent Events.\n";
  std::vector<Row> rows;
  rows.reserve(status.events.size());
  for (const auto& event : status.events) {
    rows.push_back({age_cell(event.time),
                    {event.object},
                    {event.reason, event.type == "Warning" ? Colour::yellow : Colour::none},
                    {event.message}});
  }
  return format_table({"WHEN", "OBJECT", "EVENT", "MESSAGE"}, std::move(rows));
}

template <typename Items, typename Format>
std::string json_array(const Items& items, Format format) {
  std::vector<std::string> parts;
  std::transform(items.begin(), items.end(), std::back_inserter(parts), format);
  return fmt::format("[{}]", fmt::join(parts, ","));
}

std::string interruption_json(const Interruption& one) {
  return fmt::format(
      R"({{"time":{},"kind":{},"cause":{},"priorityLevel":{},"seconds":{:.3f},"outcome":{},"sparedRestart":{}}})",
      json_quote(one.time), json_quote(one.kind), json_quote(one.cause), json_or_null(one.priority_level),
      to_seconds(one.length), json_quote(one.outcome), one.spared_restart);
}

std::string event_json(const PastEvent& event) {
  return fmt::format(R"({{"time":{},"type":{},"object":{},"reason":{},"message":{},"interruption":{}}})",
                     json_or_null(event.time), json_quote(event.type), json_quote(event.object),
                     json_quote(event.reason), json_quote(event.message),
                     event.interruptions.empty() ? "null" : interruption_json(event.interruptions[0]));
}

std::string request_json(const Json& request) {
  if (!request) return "null";
  return fmt::format(R"({{"request":{},"by":{},"reason":{},"time":{}}})",
                     json_or_null(request["request"].text()), json_or_null(request["by"].text()),
                     json_or_null(request["reason"].text()), json_or_null(request["time"].text()));
}

std::string finding_json(const std::optional<FindingNote>& note) {
  if (!note) return "null";
  return fmt::format(
      R"({{"time":{},"replica":{},"evidence":{},"kind":{},"certainty":{},"subject":{},"seconds":{}}})",
      json_quote(note->time), json_quote(note->replica), json_quote(note->evidence), json_or_null(note->kind),
      json_or_null(note->certainty), json_or_null(note->subject),
      note->kind.empty() ? "null" : std::to_string(note->seconds));
}

}  // namespace

std::string json_members(const NamedLease& named) {
  const auto& lease = named.record;
  const auto age = age_of(lease.renew_time);
  const auto note = recent_finding(lease.annotations);
  return fmt::format(
      R"("namespace":{},"name":{},"holder":{},"term":{},"durationSeconds":{},"renewTime":{},"ageSeconds":{},)"
      R"("expired":{},"leasekeeper":{},"mode":{},"controller":{},"pressure":{},"pausedUntil":{},"requests":{},)"
      R"("longWait":{},"failures":{},"standbys":{},"restarts":{},"version":{},"lastRequest":{},"lastVerdict":{},)"
      R"("finding":{},"interruptions":{},{})",
      json_quote(named.namespace_name), json_quote(named.name), json_or_null(lease.holder), lease.term,
      lease.duration / 1s, json_or_null(lease.renew_time),
      age ? fmt::format("{:.3f}", to_seconds(*age)) : "null", looks_expired(lease),
      held_by_leasekeeper(lease) || !named.watched_because.empty(), json_or_null(mode(named)),
      json_or_null(current_report(lease, annotation::controller)),
      json_or_null(current_report(lease, annotation::pressure)), json_or_null(paused_until(lease)),
      json_array(pending_requests(lease), json_quote), blocks_standbys(lease, timings_of(lease)),
      recent_failures(lease).count, named.standbys ? std::to_string(*named.standbys) : "null",
      restarts(named).empty() ? "null" : restarts(named), json_or_null(reported(lease, annotation::version)),
      request_json(last_request(lease)), json_or_null(note ? describe(*note) : ""), finding_json(note),
      json_array(interruptions_of(lease), interruption_json), keeping_json(named));
}

std::string fleet_table(const std::vector<NamedLease>& leases) {
  std::vector<Row> rows;
  for (const auto& named : leases) {
    const auto& lease = named.record;
    rows.push_back({{named.namespace_name},
                    {named.name},
                    {lease.holder},
                    {mode(named)},
                    {named.standbys ? std::to_string(*named.standbys) : "",
                     named.standbys == 0 ? Colour::yellow : Colour::none},
                    {restarts(named)},
                    state_cell(lease, annotation::controller, "running"),
                    state_cell(lease, annotation::pressure, "healthy"),
                    {reported(lease, annotation::version)},
                    notes(named)});
  }
  return format_table({"NAMESPACE", "LEASE", "HOLDER", "MODE", "STANDBYS", "RESTARTS", "CONTROLLER",
                       "PRESSURE", "VERSION", "NOTES"},
                      std::move(rows));
}

std::string as_table(const Status& status) {
  const bool of_all = status.namespace_name.empty();
  auto text = of_all ? fleet_table(status.leases) : lease_table(status.leases);
  if (status.leases.empty()) {
    text = of_all ? "No controller holds a Lease.\n"
                  : fmt::format("No Leases in namespace \"{}\".\n", status.namespace_name);
  }
  for (const auto& note : status.other_findings) text += describe_finding(note);
  if (!status.of_one_lease || status.leases.empty()) return text;
  const auto& lease = status.leases.at(0).record;
  if (blocks_standbys(lease, timings_of(lease))) {
    text += paragraph(
        {describe_long_lease(lease) + "; " + long_lease_remedy(status.leases.at(0).name, timings_of(lease)),
         Colour::red});
  }
  return text + describe_keeping(status.leases.at(0)) + describe_finding(recent_finding(lease.annotations)) +
         describe_last_request(lease) + interruption_table(lease) + "\n" + event_table(status);
}

std::string as_json(const Status& status) {
  if (status.of_one_lease) {
    return fmt::format("{{{},\"events\":{}}}\n", json_members(status.leases.at(0)),
                       status.events_error.empty() ? json_array(status.events, event_json) : "null");
  }
  const auto object = [](const NamedLease& lease) { return "{" + json_members(lease) + "}"; };
  return json_array(status.leases, object) + "\n";
}

std::string gist(const Status& status) {
  std::string text;
  for (const auto& named : status.leases) {
    const auto& lease = named.record;
    text += fmt::format("{} {} {} {} {} {}", named.name, named.standbys.value_or(-1), lease.holder,
                        lease.term, lease.duration.count(), notes(named).text);
    for (const auto* key : {annotation::controller, annotation::starts, annotation::pressure}) {
      text += " " + current_report(lease, key);
    }
  }
  return text;
}

}  // namespace leasekeeper::cli
