#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/lease_facts.h"
#include "cli/session.h"
#include "cli/terminal.h"
#include "kube/lease_json.h"
#include "kube/leases.h"
#include "kube/pods.h"

namespace leasekeeper::cli {
namespace {

constexpr std::size_t most_events = 10;
constexpr Duration watch_interval = 1s;

struct NamedLease {
  std::string name;
  LeaseRecord record;
};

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

// All that --watch counts as news: a renewal alone is none.
std::string gist(const std::vector<NamedLease>& leases) {
  std::string text;
  for (const auto& [name, lease] : leases) {
    text += fmt::format("{} {} {} {} {}", name, lease.holder, lease.term, lease.duration.count(),
                        notes(lease).text);
    for (const auto* key : {annotation::controller, annotation::starts, annotation::pressure}) {
      text += " " + reported(lease, key);
    }
  }
  return text;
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
                      rows);
}

std::string event_table(const Listing& events) {
  if (!events.error.empty()) return paint({"Events are not shown: " + events.error, Colour::yellow}) + "\n";
  if (events.items.empty()) return "No recent Events.\n";
  std::vector<Row> rows;
  for (const auto& event : events.items) {
    rows.push_back(
        {age_cell(event["lastTimestamp"].text()),
         {event["involvedObject"]["name"].text()},
         {event["reason"].text(), event["type"].text() == "Warning" ? Colour::yellow : Colour::none},
         {event["message"].text()}});
  }
  return format_table({"WHEN", "OBJECT", "EVENT", "MESSAGE"}, rows);
}

std::string or_null(const std::string& text) { return text.empty() ? "null" : json_quote(text); }

template <typename Items, typename Format>
std::string json_array(const Items& items, Format format) {
  std::vector<std::string> parts;
  std::transform(items.begin(), items.end(), std::back_inserter(parts), format);
  return fmt::format("[{}]", fmt::join(parts, ","));
}

std::string event_json(const Json& event) {
  return fmt::format(R"({{"time":{},"type":{},"object":{},"reason":{},"message":{}}})",
                     event["lastTimestamp"].dump(), event["type"].dump(),
                     event["involvedObject"]["name"].dump(), event["reason"].dump(), event["message"].dump());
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

class StatusView {
 public:
  explicit StatusView(const Arguments& arguments)
      : lease_(arguments.given("lease") ? read_lease_name(arguments) : ""),
        as_json_(arguments.text("output") == "json"),
        session_(read_cluster_choice(arguments)),
        pod_namespace_(read_pod_namespace(arguments, session_)) {}

  void print_once() {
    if (const auto error = fetch(); !error.empty()) throw std::runtime_error(error);
    show(render());
  }

  // It polls, because a Lease that expires sends no event, and `get` is all that some users have.
  [[noreturn]] void follow() {
    print_once();
    for (auto shown = gist(leases_);;) {
      session_.sleep(watch_interval);
      const auto error = fetch();
      const auto news = error.empty() ? gist(leases_) : error;
      if (std::exchange(shown, news) == news) continue;
      if (error.empty()) {
        show((as_json_ ? "" : "\n") + render());
      } else {
        fmt::print(stderr, "leasekeeper: {}\n", printable(error));
      }
    }
  }

 private:
  // Returns what went wrong.
  std::string fetch() {
    leases_.clear();
    if (!lease_.empty()) {
      const auto reply = session_.read_lease(lease_);
      if (reply.record) leases_.push_back({lease_, *reply.record});
      return reply.error;
    }
    const auto listing =
        session_.list({.path = kube::leases_path(session_.namespace_name()),
                       .right = fmt::format(
                           "list leases.coordination.k8s.io in namespace \"{}\", which --lease does without",
                           session_.namespace_name())});
    for (const auto& item : listing.items) {
      if (const auto record = kube::decode_lease(item))
        leases_.push_back({item["metadata"]["name"].text(), *record});
    }
    return listing.error;
  }

  Listing recent_events() {
    auto events = session_.list(kube::event_list_request(pod_namespace_, session_.namespace_name(), lease_));
    // The times are in whole seconds. Within one, the versions give the order.
    const auto order = [](const Json& event) {
      const auto version = event["metadata"]["resourceVersion"].text();
      return std::tuple(event["lastTimestamp"].text(), version.size(), version);
    };
    auto& items = events.items;
    std::sort(items.begin(), items.end(), [&](const Json& a, const Json& b) { return order(a) < order(b); });
    items.erase(items.begin(), items.end() - std::min(items.size(), most_events));
    return events;
  }

  std::string render() {
    const auto& namespace_name = session_.namespace_name();
    if (lease_.empty()) {
      const auto object = [&](const NamedLease& lease) {
        return "{" + json_members(namespace_name, lease) + "}";
      };
      if (as_json_) return json_array(leases_, object) + "\n";
      return leases_.empty() ? fmt::format("No Leases in namespace \"{}\".\n", namespace_name)
                             : lease_table(leases_);
    }
    const auto events = recent_events();
    if (!as_json_) return lease_table(leases_) + "\n" + event_table(events);
    return fmt::format("{{{},\"events\":{}}}\n", json_members(namespace_name, leases_.front()),
                       events.error.empty() ? json_array(events.items, event_json) : "null");
  }

  std::string lease_;  // empty: all
  bool as_json_;
  Session session_;
  std::string pod_namespace_;
  std::vector<NamedLease> leases_;
};

int status(const Arguments& arguments) {
  refuse_operands(arguments);
  const bool watch = arguments.is_on("watch");
  StatusView view(arguments);
  try {
    if (watch) view.follow();
  } catch (const Interrupted&) {
    return 0;  // the way a watch ends
  }
  view.print_once();
  return 0;
}

}  // namespace

Command status_command() {
  return {"status", "[--lease NAME] [FLAGS]",
          "Show who leads; without --lease, for every Lease in the namespace",
          with_cluster_flags({{"output", "table|json", "table", "The format", 'o'},
                              {"watch", "", "", "Print it again whenever it changes", 'w'},
                              pod_namespace_flag()}),
          status};
}

}  // namespace leasekeeper::cli
