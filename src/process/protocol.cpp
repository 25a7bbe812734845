#include "process/protocol.h"

#include <algorithm>
#include <nlohmann/json.hpp>

namespace nlohmann {

// Durations and times are in nanoseconds, and a time counts from boot. Both are clamped when read, so that
// adding them cannot overflow.
template <>
struct adl_serializer<leasekeeper::Duration> {
  static void to_json(json& out, leasekeeper::Duration value) { out = value.count(); }
  static void from_json(const json& in, leasekeeper::Duration& value) {
    value = std::clamp(leasekeeper::Duration(in.get<std::int64_t>()), {}, leasekeeper::longest_duration);
  }
};

template <>
struct adl_serializer<leasekeeper::Time> {
  static void to_json(json& out, leasekeeper::Time value) {
    out = std::max(value, leasekeeper::Time{}).time_since_epoch().count();
  }
  static void from_json(const json& in, leasekeeper::Time& value) {
    const auto since_boot =
        std::min(leasekeeper::Duration(in.get<std::int64_t>()), 50 * leasekeeper::longest_duration);
    value = since_boot.count() > 0 ? leasekeeper::Time(since_boot) : leasekeeper::long_ago;
  }
};

template <typename T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

}  // namespace nlohmann

namespace leasekeeper {

// nlohmann-json reads an unknown word as the first of its list. So each list begins with the value that is
// safest to assume: pause the controller, and count it as running.
// clang-format off
NLOHMANN_JSON_SERIALIZE_ENUM(Mode, {{Mode::exclusive, "exclusive"}, {Mode::always_on, "always-on"}, {Mode::proxy, "proxy"}})
NLOHMANN_JSON_SERIALIZE_ENUM(OnDeadline, {{OnDeadline::pause, "pause"}, {OnDeadline::stop, "stop"}})
NLOHMANN_JSON_SERIALIZE_ENUM(RestartPolicy, {{RestartPolicy::always, "always"},
    {RestartPolicy::on_failure, "on-failure"}, {RestartPolicy::no_restart, "never"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Want, {{Want::pause, "pause"}, {Want::run, "run"}, {Want::stop, "stop"}})
NLOHMANN_JSON_SERIALIZE_ENUM(StartReason, {{StartReason::elected, "elected"}, {StartReason::crashed, "crashed"},
    {StartReason::stuck, "stuck"}, {StartReason::outage, "outage"}, {StartReason::requested, "requested"}})
NLOHMANN_JSON_SERIALIZE_ENUM(ControllerState, {{ControllerState::running, "running"},
    {ControllerState::stopped, "stopped"}, {ControllerState::starting, "starting"},
    {ControllerState::paused, "paused"}, {ControllerState::stopping, "stopping"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Ending, {{Ending::exited, "exited"}, {Ending::unrunnable, "unrunnable"},
    {Ending::stopped, "stopped"}, {Ending::expired, "expired"}, {Ending::revoked, "revoked"}})
namespace log {
NLOHMANN_JSON_SERIALIZE_ENUM(Level, {{Level::info, "info"}, {Level::debug, "debug"}, {Level::warn, "warn"},
    {Level::error, "error"}})
NLOHMANN_JSON_SERIALIZE_ENUM(Format, {{Format::text, "text"}, {Format::json, "json"}})
}  // namespace log
// clang-format on

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Term, holder, lease_uid, number)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Permit, until, backstop_at)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(DesiredState, sequence, term, permit, process, want, reason, holder,
                                   transitions, quit, resigned, awaits_api, asks_program)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Report, sequence, term, until, state, pid, process, reason, started_at,
                                   ending, exit_status, matched_line, campaigns, quitting, program)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(GuardSettings, mode, on_deadline, restart, stop_signal, pause_signal,
                                   resume_signal, stop_timeout, max_outage, pause_notice, before_start)

namespace process {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setup, guard, before_start, log_patterns, lease, log_level, log_format,
                                   variables)

std::string encode(const Message& message) {
  constexpr std::array keys{"setup", "desired", "report"};  // in the order of Message's types
  nlohmann::json json;
  std::visit([&](const auto& body) { json[keys.at(message.index())] = body; }, message);
  // A matched line of the controller's output need not be UTF-8.
  return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::optional<Message> decode(std::string_view text) {
  // No field takes a fraction, and converting a huge one to an integer is undefined behaviour. Deep nesting
  // would overflow the stack when a value is copied.
  constexpr int deepest_nesting = 16;
  bool malformed = false;
  const auto inspect = [&](int depth, nlohmann::json::parse_event_t, const nlohmann::json& value) {
    malformed |= value.is_number_float() || depth > deepest_nesting;
    return true;
  };
  try {
    const auto json = nlohmann::json::parse(text, inspect);
    if (malformed) return std::nullopt;
    if (json.contains("desired")) return json["desired"].get<DesiredState>();
    if (json.contains("report")) return json["report"].get<Report>();
    return json.at("setup").get<Setup>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace process
}  // namespace leasekeeper
