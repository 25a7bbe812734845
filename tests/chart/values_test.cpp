// Values that are refused, and the lists of values that must agree.
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "chart/chart.h"
#include "cli/run_options.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

using Names = std::set<std::string>;

struct Refusal {
  std::string values;
  Words named;
};

void check_refused(const std::vector<Refusal>& refusals) {
  for (const auto& refusal : refusals) {
    const auto result = helm_template({wrapped, refusal.values});
    INFO(refusal.values, " gave ", result.errors);
    CHECK(result.status != 0);
    for (const auto& name : refusal.named) CHECK(contains(result.errors, name));
  }
}

// The dotted name of every value in the schema. Each group of values must be closed, and match values.yaml.
void collect(const Json& schema, const Json& group, const YAML::Node& defaults, const std::string& prefix,
             Names& names) {
  INFO(prefix);
  CHECK(group["additionalProperties"].boolean() == false);
  for (auto [key, value] : group["properties"].members()) {
    if (key == "global") continue;  // Helm's own
    const std::string name = key;   // clang 14 cannot capture a binding
    CHECK_MESSAGE(defaults[key].IsDefined(), name);
    if (const auto link = value["$ref"].string())
      value = schema["definitions"][link->substr(link->rfind('/') + 1)];
    if (value["properties"]) {
      collect(schema, value, defaults[key], prefix + key + ".", names);
    } else {
      names.insert(prefix + key);
    }
  }
}

Names value_names() {
  const auto schema = Json::parse(contents("charts/leasekeeper/values.schema.json"));
  Names names;
  collect(schema, schema, YAML::LoadFile("charts/leasekeeper/values.yaml"), "", names);
  return names;
}

std::string camel_case(std::string flag) {
  for (auto dash = flag.find('-'); dash != std::string::npos; dash = flag.find('-')) {
    flag.replace(dash, 2, 1, static_cast<char>(std::toupper(flag[dash + 1])));
  }
  return flag;
}

void check_same(const Names& first, const Names& second) {
  Words in_only_one;
  std::ranges::set_symmetric_difference(first, second, std::back_inserter(in_only_one));
  for (const auto& name : in_only_one) FAIL_CHECK(name, " is in only one of the two");
}

}  // namespace

TEST_CASE("the schema refuses misspelt and malformed values") {
  check_refused({
      {"replicas: 2", {"replicas"}},
      {"keeper: {leaseduration: 30s}", {"leaseduration"}},
      {"keeper: {leaseDuration: 30}", {"leaseDuration"}},
      {"keeper: {healthUrl: /healthz}", {"healthUrl"}},
      {"keeper: {stopSignal: FOO, retryPeriod: 0s, probeInterval: 0s}",
       {"stopSignal", "retryPeriod", "probeInterval"}},
      {"controller: {env: [{name: PORT, value: 80}]}", {"env/0/value"}},
      {"{service: null, controller: {image: null}}", {"missing", "service", "image"}},
      {"mode: Exclusive", {"mode"}},
      {"image: {tag: 1.10}", {"tag"}},
      {R"(lease: {name: "it's \"$(x) y"})", {"lease/name"}},
      {R"(serviceAccount: {name: "a\nkind: Secret"})", {"serviceAccount/name"}},
  });
}

TEST_CASE("values that contradict the mode or the form stop the render, and are named") {
  check_refused({
      {"attach: web", {"attach", "mode=always-on"}},
      {"controller: {args: [--leader-elect]}", {"mode=exclusive", "--leader-elect"}},
      {"{mode: always-on, fence: {enabled: true}, keeper: {pauseOnPressure: true, pauseSignal: USR1, "
       "resumeSignal: USR2, onDeadline: stop}}",
       {"fence.enabled", "keeper.pauseOnPressure", "keeper.pauseSignal", "keeper.resumeSignal",
        "keeper.onDeadline"}},
      {"{mode: always-on, attach: web, keeper: {restartOnLog: [lost], beforeStart: /clean, restart: never}}",
       {"keeper.restartOnLog", "keeper.beforeStart", "keeper.restart "}},
      {"{keeper: {readyWhen: leading}, strategy: {type: RollingUpdate}}",
       {"replicaCount=1", "strategy.type"}},
      {"controller: {args: [--leader-election]}", {"mode=exclusive", "--leader-election"}},
      {"{lease: {name: a, namespace: b}, controller: {args: [--leader-election-id=c, "
       "--leader-election-namespace=d]}}",
       {"lease.name (a)", "lease.namespace (b)"}},
      {"{mode: always-on, controller: {args: [--leader-election-id=web]}}", {"lease.name", "mode=always-on"}},
      {"{mode: proxy, attach: web, fence: {enabled: true}, keeper: {pauseSignal: USR1}, "
       "controller: {env: [{name: KUBERNETES_SERVICE_HOST, value: a}], ports: [{containerPort: 4041}]}}",
       {"attach", "fence.enabled", "keeper.pauseSignal", "sidecar.env", "sidecar.proxyPort"}},
      {"volumes: [{name: leasekeeper}]", {"volumes"}},
      {"keeper: {watchLease: team/web}", {"keeper.watchLease", "lease.name"}},
      {"podSelector: {app: web}", {"podSelector", "controller.image.repository"}},
  });
}

TEST_CASE("incomplete values and unsafe timings stop the render, and are named") {
  check_refused({
      {"controller: {command: [], image: {tag: ''}}", {"controller.command", "controller.image.tag"}},
      {"{controller: {image: {repository: ''}}, service: {enabled: true}, podMonitor: {enabled: true}}",
       {"controller.command", "service.ports", "service.enabled needs podSelector", "podMonitor.enabled"}},
      {"controller: {args: [--leader-election-namespace=$(POD_NAMESPACE)]}", {"lease.namespace"}},
      {"controller: {args: [--leader-elect-resource-name=lock]}", {"lease.namespace"}},
      {"keeper: {onDeadline: pass}", {"keeper.onDeadline", "mode=proxy"}},
      {"keeper: {observeOnly: true}", {"keeper.observeOnly", "mode=proxy"}},
      {"{fleet: {enabled: true}, fence: {enabled: true}}", {"controller.image.repository", "fence.enabled"}},
      {"controller: {livenessProbe: {exec: {command: [/check]}}}", {"controller.livenessProbe", "httpGet"}},
      {"controller: {readinessProbe: {httpGet: {port: http}}}",
       {"controller.readinessProbe", "controller.ports"}},
      {"controller: {ports: [{containerPort: 4040}]}", {"controller.ports", "sidecar.port"}},
      {"keeper: {leaseDuration: 11199ms}", {"keeper.leaseDuration", "keeper.renewDeadline"}},
      {"keeper: {renewDeadline: 2.4s, maxLeaseDuration: 14s}",
       {"keeper.retryPeriod", "keeper.maxLeaseDuration"}},
      {"keeper: {stopTimeout: 1m}", {"keeper.stopTimeout", "terminationGracePeriodSeconds"}},
  });
  // The chart draws the line where the program does.
  CHECK(Rendered({wrapped, "keeper: {leaseDuration: 11.2s, retryPeriod: 8333ms}"}).flag("lease-duration") ==
        "11.2s");
  CHECK_THROWS_AS(cli::read_run_options({cli::run_flags(), {"--lease=web", "--lease-duration=11199ms"}}),
                  cli::UsageError);
}

TEST_CASE("keeper has a value for every flag of run that the chart does not set itself") {
  const Names set_by_the_chart{
      "lease",  "namespace", "identity",     "kubeconfig",       "context", "mode",     "share",
      "attach", "listen",    "proxy-listen", "write-kubeconfig", "hook",    "fail-open"};
  Names flags;
  for (const auto& flag : cli::run_flags()) {
    if (!set_by_the_chart.contains(flag.name)) flags.insert("keeper." + camel_case(flag.name));
  }
  auto values = value_names();
  std::erase_if(values, [](const auto& name) { return !name.starts_with("keeper."); });
  check_same(flags, values);
}

TEST_CASE("docs/chart.md lists every value, and no others") {
  const auto page = contents("docs/chart.md");
  Names listed;
  for (const auto& line : lines(page.substr(page.find("\n## Values\n")))) {
    if (!line.starts_with("| `")) continue;
    re2::StringPiece first_cell(line.data(), line.find('|', 1));
    for (std::string name; RE2::FindAndConsume(&first_cell, "`([^`]+)`", &name);) listed.insert(name);
  }
  check_same(listed, value_names());
}
