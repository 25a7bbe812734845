#include "inject/election.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/settings.h"
#include "inject/command_line.h"
#include "inject/error.h"

namespace leasekeeper::inject {
namespace {

constexpr long default_grace_seconds = 30;
constexpr long seconds_to_release = 2;

// What the manifest and the profile tell of one of the controller's own settings.
struct Fact {
  std::string value;      // empty for none, and for "the pod's own" of a namespace
  std::string hidden_by;  // the argument that keeps it from being known
};

Fact expand(const Target& target, const std::string& flag, const std::string& value) {
  if (value.find("$(") == std::string::npos) return {value};
  if (value.starts_with("$(") && value.ends_with(')')) {
    if (const Node* variable = find_named(target.container["env"], value.substr(2, value.size() - 3))) {
      const auto& literal = (*variable)["value"].text();
      if (!literal.empty() && literal.find("$(") == std::string::npos) return {literal};
      const bool is_own = (*variable)["valueFrom"]["fieldRef"]["fieldPath"].text() == "metadata.namespace";
      if (is_own && flag.ends_with("namespace")) return {};
    }
  }
  return {.hidden_by = flag + "=" + value};
}

Fact own(const Target& target, std::string_view name) {
  const Node& source = target.profile["own"][name];
  const CommandLine line(target.container);
  for (const auto& flag : source["flags"].texts()) {
    if (const auto value = line.value(flag)) return expand(target, flag, *value);
  }
  if (const auto& flag = source["unless"].text(); line.is_on(flag)) return {.hidden_by = flag};
  return {source["default"].text()};
}

void carry_over(Target& target, const std::string& name) {
  const auto fact = own(target, name);
  if (!fact.hidden_by.empty() && !target.settings.has(name)) {
    throw Refusal(
        fmt::format("because of its {}, the manifest does not tell the {} of the controller's election: "
                    "give --{}",
                    fact.hidden_by, name, name));
  }
  if (!fact.value.empty()) target.settings.offer(name, fact.value);
}

// For a controller whose flags no profile knows.
void carry_over_by_any_name(Target& target, const std::string& name, const std::string& pattern) {
  if (target.settings.has(name)) return;
  for (const auto& setting : CommandLine(target.container).settings_like(pattern)) {
    // A bare number is seconds, unless it is too large for that.
    const auto bare = parse_duration(setting.value + "s");
    const bool is_number = setting.value.find_first_not_of("0123456789") == std::string::npos;
    const auto duration = is_number ? (bare < 1000s ? bare : std::nullopt) : parse_duration(setting.value);
    if (!duration)
      throw Refusal(fmt::format("its {} may set the {} of its election, and cannot be read: give --{}",
                                setting.name, name, name));
    target.settings.offer(name, format_duration(*duration));
  }
}

void note_guessed_namespace(Target& target) {
  if (target.settings.has("namespace") || target.profile["own"]["lease"]["default"]) return;
  const CommandLine line(target.container);
  if (!line.settings_like("elect.*namespace").empty()) return;
  const auto files = line.settings_like("^config([-_.]?(file|path))?$|[-_]config[-_]?(file|path)$");
  if (files.empty())
    return target.notice(
        "nothing names the Lease's namespace, so it is taken to be the pod's; --namespace gives another");
  target.notice(fmt::format(
      "its {} may put the Lease in another namespace than the pod's, and then two would lead: give "
      "--namespace",
      files.front().name));
}

void take_over_lease(Target& target) {
  // Any other controller may have a namespace compiled in.
  const bool is_known = bool(target.profile["own"]["lease"]["default"]);
  for (const std::string name : {"lease", "namespace"}) {
    carry_over(target, name);
    auto [known, hidden_by] = own(target, name);
    if (name == "namespace" && is_known && known.empty() && hidden_by.empty()) known = target.pod_namespace();
    const auto given = target.settings.text(name, name == "namespace" ? target.pod_namespace() : "");
    if (known.empty() || known == given) continue;
    throw Refusal(fmt::format(
        "--{0} \"{1}\": the controller's own election uses \"{2}\", and old and new pods "
        "exclude each other only on one Lease: leave --{0} out{3}",
        name, given, known, is_known ? ", or give --profile generic if the profile is wrong" : ""));
  }
  if (target.settings.text("lease").empty()) {
    throw Refusal(
        "the name of the controller's own Lease is not known: give --lease NAME (its LeaderElectionID; "
        "`kubectl get leases` shows it)");
  }
}

// Replaces every use of the flag, or adds it. Merely dropping a switch would fail where its default is true.
void set_argument(Node& container, const std::string& argument) {
  if (!CommandLine(container).has(argument)) return container.at("args").append(Node::string(argument));
  for (const auto* list : {"command", "args"}) {
    if (!container[list]) continue;
    for (auto& word : container.at(list).children) {
      if (is_flag(word.text(), argument)) word.scalar = argument;
    }
  }
}

bool holds_own_election(const Target& target) {
  const CommandLine line(target.container);
  for (const auto& flag : target.profile["switches"].texts()) {
    if (line.has(flag)) return line.is_on(flag);
  }
  return target.profile["elects"].is_true() && !line.is_on(target.profile["disabler"].text());
}

void check_switches_off(const Target& target) {
  const CommandLine line(target.container);
  for (const auto& flag : target.profile["switches"].texts()) {
    if (!line.is_on(flag)) continue;
    throw Refusal(
        fmt::format("its {0} turns its election on, and it would wait for the keeper's Lease for ever: leave "
                    "--election-off out, or give --election-off={0}=false",
                    flag));
  }
}

void turn_election_off(Target& target) {
  const CommandLine line(target.container);
  auto arguments = target.settings.list("election-off");
  if (arguments == std::vector<std::string>{"none"}) {
    check_switches_off(target);
    for (const auto& setting : line.settings_like("leader.?elect(ion)?(.?enabled?)?$")) {
      if (setting.is_off() || setting.name.find("isable") != std::string::npos ||
          setting.name.find("DISABLE") != std::string::npos)
        continue;
      throw Refusal(
          fmt::format("its {} turns its election on, and it would wait for the keeper's Lease for ever: set "
                      "that to false, or give --mode proxy",
                      setting.name));
    }
    if (line.has_script() || !holds_own_election(target)) return;
    throw Refusal(
        "--election-off \"none\": its election is on unless an argument turns it off: leave --election-off "
        "out");
  }
  if (arguments.empty()) {
    for (const auto& flag : target.profile["switches"].texts()) {
      if (line.has(flag)) arguments.push_back(flag + "=false");
    }
  }

  const auto is_given = [&](const auto& argument) { return line.has(argument); };
  if (line.has_script() && std::none_of(arguments.begin(), arguments.end(), is_given)) {
    throw Refusal(
        "a shell script starts the controller, so its arguments are out of reach: turn its election off "
        "in the script, and give --election-off none");
  }
  if (arguments.empty()) {
    throw Refusal(
        "how to turn the controller's own election off is not known: give the argument that does, as in "
        "--election-off=--leader-elect=false, or --election-off none if it holds no election");
  }
  for (const auto& argument : arguments) set_argument(target.container, argument);
  check_switches_off(target);
}

void hold_separate_lease(Target& target) {
  auto& settings = target.settings;
  const auto lease = own(target, "lease").value;
  const auto place = own(target, "namespace");
  const auto held = settings.text("namespace", target.pod_namespace()) + "/" + settings.text("lease");
  const auto named = CommandLine(target.container).settings_like("elect|lease|lock");
  const bool is_named = settings.has("lease") &&
                        std::any_of(named.begin(), named.end(),
                                    [&](const auto& one) { return one.value == settings.text("lease"); });
  if (is_named || (!lease.empty() && settings.text("lease") == lease) ||
      settings.text("watch-lease") == held) {
    throw Refusal(
        fmt::format("--lease \"{}\": that is the controller's own Lease, which it keeps in always-on mode: "
                    "leave --lease out",
                    settings.text("lease")));
  }
  const bool elects = holds_own_election(target);
  if (elects && lease.empty() && settings.has("lease") && settings.text("watch-lease").empty()) {
    // kubebuilder's are HASH.DOMAIN. The keeper would hold it, and the controller would never lead.
    if (const auto name = settings.text("lease");
        name.find('.') != name.npos || name.find("leader") != name.npos) {
      throw Refusal(
          fmt::format("--lease \"{}\": that looks like the controller's own Lease, which it keeps in "
                      "always-on mode: give its own as --watch-lease, and leave --lease out",
                      name));
    }
    target.notice(
        "the controller keeps its own election, so --lease must not name its Lease; --watch-lease does");
  }
  settings.offer("lease", name_of(target.workload) + "-leasekeeper");

  if (!elects || lease.empty() || !place.hidden_by.empty()) return;
  // Without a namespace, --watch-lease would look in that of --lease.
  auto lease_namespace = place.value;
  if (lease_namespace.empty() && settings.has("namespace")) lease_namespace = target.pod_namespace();
  settings.offer("watch-lease", lease_namespace.empty() ? lease : lease_namespace + "/" + lease);
}

}  // namespace

void settle_lease(Target& target) {
  if (!target.is_exclusive()) return hold_separate_lease(target);
  if (target.attaches()) {
    throw Refusal(
        fmt::format("the keeper attaches to {}, so it cannot hold back a start: give --mode always-on, or "
                    "--attach= for the sidecar form",
                    target.settings.text("attach")));
  }
  take_over_lease(target);
  note_guessed_namespace(target);
}

void settle_election(Target& target) {
  if (target.is_exclusive() && !target.attaches()) turn_election_off(target);
}

void carry_over_grace_period(Target& target) {
  const auto grace = target.pod_spec()["terminationGracePeriodSeconds"].integer_or(default_grace_seconds);
  target.settings.offer("stop-timeout", fmt::format("{}s", std::max(grace - seconds_to_release, 1L)));
}

void carry_over_settings(Target& target) {
  for (const auto* timing : {"lease-duration", "renew-deadline", "retry-period"}) carry_over(target, timing);
  if (target.is_exclusive()) {
    carry_over_by_any_name(target, "lease-duration",
                           "(^|[-_.])lease.*(duration|ttl)|leader.?elect.*(duration|ttl)");
    carry_over_by_any_name(target, "renew-deadline",
                           "renew.?deadline|(^|[-_.])lease.*renew|leader.?elect.*renew");
    carry_over_by_any_name(target, "retry-period",
                           "^retry.?period|(^|[-_.])lease.*retry|leader.?elect.*retry");
  }

  // An address without a colon, such as controller-runtime's "0", turns the page off.
  const auto metrics = own(target, "metrics").value;
  if (const auto colon = metrics.rfind(':'); colon != std::string::npos) {
    target.settings.offer("metrics-url", fmt::format("http://127.0.0.1{}/metrics", metrics.substr(colon)));
  }

  carry_over_grace_period(target);

  // The shim restarts the controller in place of the kubelet.
  const auto& policy = target.pod_spec()["restartPolicy"].text();
  if (policy == "Never") target.settings.offer("restart", "never");
  if (policy == "OnFailure") target.settings.offer("restart", "on-failure");
}

}  // namespace leasekeeper::inject
