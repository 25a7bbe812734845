#include "inject/election.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "inject/command_line.h"
#include "inject/error.h"

namespace leasekeeper::inject {
namespace {

constexpr long default_grace_seconds = 30;
constexpr long seconds_to_release = 2;

// A setting of the controller's own election. Only the usual arguments are read: those of controller-runtime
// programs and of the Kubernetes components.
struct Setting {
  std::string flag;    // of `run`
  std::string usual;   // the end of those arguments' names
  std::string others;  // matches the name of any argument or variable that may set it
};
const Setting lease_name{"lease", "id|resource-name", "^leader-elect(ion)?-(id|resource-name)$"};
const Setting lease_namespace{"namespace", "(resource-)?namespace", "leader.?elect.*namespace"};
const std::vector<Setting> timings{
    {"lease-duration", "lease-duration", "((^|[-_.])lease|leader.?elect).*(duration|ttl)"},
    {"renew-deadline", "renew-deadline", "renew.?deadline|((^|[-_.])lease|leader.?elect).*renew"},
    {"retry-period", "retry-period", "^retry.?period|((^|[-_.])lease|leader.?elect).*retry"}};

struct Fact {
  std::string value;      // empty for none, and for "the pod's own" of a namespace
  std::string hidden_by;  // the argument or variable that keeps it from being known
};

Fact own(const Target& target, const Setting& setting) {
  const CommandLine line(target.container);
  std::string argument = setting.flag == "lease" ? target.profile["lease-argument"].text() : "";
  Fact fact{target.profile["election"][setting.flag].text()};
  if (const auto& flag = target.profile["unless"][setting.flag].text(); line.is_on(flag))
    fact = {.hidden_by = flag};
  for (const auto& found : line.settings_like(setting.others)) {
    if (RE2::FullMatch(found.name, "--leader-elect(ion)?-(" + setting.usual + ")")) argument = found.name;
    fact = {.hidden_by = found.name};
  }
  const auto value = line.value(argument);
  if (!value) return fact;
  return value->find("$(") == std::string::npos ? Fact{*value} : Fact{.hidden_by = argument + "=" + *value};
}

// For a flag that would take this fact as its value.
void require_known(const Target& target, const Fact& fact, const std::string& flag) {
  if (fact.hidden_by.empty() || target.settings.has(flag)) return;
  throw Refusal(fmt::format(
      "because of its {}, the manifest does not tell all about the controller's election: give --{}",
      fact.hidden_by, flag));
}

void take_over_lease(Target& target) {
  // Any other controller may have a namespace compiled in.
  const bool is_known = bool(target.profile["election"]);
  for (const auto& setting : {lease_name, lease_namespace}) {
    const auto& flag = setting.flag;
    auto fact = own(target, setting);
    require_known(target, fact, flag);
    if (!fact.value.empty()) target.settings.offer(flag, fact.value);
    const auto usual = flag == "namespace" ? target.pod_namespace() : "";
    if (is_known && fact.value.empty() && fact.hidden_by.empty()) fact.value = usual;
    const auto given = target.settings.text(flag, usual);
    if (fact.value.empty() || fact.value == given) continue;
    throw Refusal(fmt::format(
        "--{0} \"{1}\": the controller's own election uses \"{2}\", and old and new pods "
        "exclude each other only on one Lease: leave --{0} out{3}",
        flag, given, fact.value, is_known ? ", or give --profile generic if the profile is wrong" : ""));
  }
  if (target.settings.text("lease").empty()) {
    throw Refusal(
        "the name of the controller's own Lease is not known: give --lease NAME (its LeaderElectionID; "
        "`kubectl get leases` shows it)");
  }
  if (is_known || target.settings.has("namespace")) return;
  target.notice(
      "the Lease's namespace is taken to be the pod's. A configuration file may put the Lease in another "
      "namespace, and then two would lead: give --namespace");
}

void hold_separate_lease(Target& target) {
  auto& settings = target.settings;
  const CommandLine line(target.container);
  const auto lease = own(target, lease_name), place = own(target, lease_namespace);
  const bool elects = line.election_switch().value_or(target.profile["elects"].is_true()) &&
                      !line.is_on("--disable-leader-election");
  if (const auto given = settings.text("lease"); !given.empty()) {
    const auto named = line.settings_like("elect|lease|lock");
    if (given == lease.value || std::ranges::count(named, given, &CommandLine::Setting::value) > 0 ||
        settings.text("watch-lease") == settings.text("namespace", target.pod_namespace()) + "/" + given ||
        (elects && lease.value.empty() && !settings.has("watch-lease"))) {
      throw Refusal(fmt::format(
          "--lease \"{}\": that may be the controller's own Lease, which it keeps in always-on mode: leave "
          "--lease out, or name another and give its own as --watch-lease",
          given));
    }
  }
  settings.offer("lease", name_of(target.workload) + "-leasekeeper");

  if (!elects) return;
  require_known(target, lease, "watch-lease");
  if (lease.value.empty()) return;
  require_known(target, place, "watch-lease");
  // Without a namespace, --watch-lease would look in that of --lease.
  const auto home = place.value.empty() && settings.has("namespace") ? target.pod_namespace() : place.value;
  settings.offer("watch-lease", home.empty() ? lease.value : home + "/" + lease.value);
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

[[noreturn]] void refuse_as_on(const std::string& name, const std::string& remedy) {
  throw Refusal(fmt::format(
      "its {} turns its election on, and it would wait for the keeper's Lease for ever: {}", name, remedy));
}

// For --election-off none.
void check_election_is_off(const Target& target) {
  const CommandLine line(target.container);
  for (const auto& setting : line.settings_like("leader.?elect(ion)?(.?enabled?)?$")) {
    if (!setting.is_off() && !RE2::PartialMatch(setting.name, "(?i)disable"))
      refuse_as_on(setting.name, "set that to false, or give --mode proxy");
  }
  if (line.has_script() || line.election_switch().has_value() || !target.profile["elects"].is_true()) return;
  throw Refusal(
      "--election-off \"none\": its election is on unless an argument turns it off: leave --election-off "
      "out");
}

void turn_election_off(Target& target) {
  const CommandLine line(target.container);
  auto arguments = target.settings.list("election-off");
  if (arguments == std::vector<std::string>{"none"}) return check_election_is_off(target);
  if (arguments.empty()) {
    for (const auto& flag : line.election_switches()) arguments.push_back(flag + "=false");
  }
  if (line.has_script() && std::ranges::none_of(arguments, [&](const auto& one) { return line.has(one); })) {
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
}

}  // namespace

void settle_lease(Target& target) {
  if (!target.is_exclusive()) return hold_separate_lease(target);
  if (!target.attaches()) return take_over_lease(target);
  throw Refusal(
      fmt::format("the keeper attaches to {}, so it cannot hold back a start: give --mode always-on, or "
                  "--attach= for the sidecar form",
                  target.settings.text("attach")));
}

void settle_election(Target& target) {
  if (!target.is_exclusive() || target.attaches()) return;
  turn_election_off(target);
  const CommandLine line(target.container);
  for (const auto& flag : line.election_switches()) {
    if (line.is_on(flag)) refuse_as_on(flag, "give --election-off=" + flag + "=false");
  }
}

void carry_over_grace_period(Target& target) {
  const auto grace = target.pod_spec()["terminationGracePeriodSeconds"].integer_or(default_grace_seconds);
  target.settings.offer("stop-timeout", fmt::format("{}s", std::max(grace - seconds_to_release, 1L)));
}

void carry_over_settings(Target& target) {
  for (const auto& timing : timings) {
    const auto fact = own(target, timing);
    // In always-on mode the keeper has a Lease of its own, for which any timings are safe.
    if (target.is_exclusive()) require_known(target, fact, timing.flag);
    if (!fact.value.empty()) target.settings.offer(timing.flag, fact.value);
  }
  carry_over_grace_period(target);

  // The shim restarts the controller in place of the kubelet.
  const auto& policy = target.pod_spec()["restartPolicy"].text();
  if (policy == "Never") target.settings.offer("restart", "never");
  if (policy == "OnFailure") target.settings.offer("restart", "on-failure");
}

}  // namespace leasekeeper::inject
