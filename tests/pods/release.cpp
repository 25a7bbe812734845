#include "pods/release.h"

#include <fmt/core.h>

#include <algorithm>
#include <exception>
#include <stdexcept>

namespace leasekeeper::support {
namespace {

// Several pods start and stop in turn.
constexpr Duration rollout_patience = 120s;

std::string output_of(const Finished& command) {
  if (command.status != 0) throw std::runtime_error(command.errors);
  return command.output;
}

}  // namespace

bool Pod::ready() const {
  const auto conditions = object["status"]["conditions"].items();
  return std::any_of(conditions.begin(), conditions.end(), [](const Json& condition) {
    return condition["type"].text() == "Ready" && condition["status"].text() == "True";
  });
}

Json Pod::container(const std::string& name) const {
  for (const auto* list : {"initContainerStatuses", "containerStatuses", "ephemeralContainerStatuses"}) {
    for (const auto& status : object["status"][list].items()) {
      if (status["name"].text() == name) return status;
    }
  }
  return {};
}

int Pod::restarts(const std::string& container) const {
  return static_cast<int>(this->container(container)["restartCount"].integer().value_or(-1));
}

Json Pod::keeper_status() const {
  return fetch({.url = fmt::format("http://{}:4040/status", address()), .timeout = 5s}).json();
}

void Pod::signal(const std::string& container, int number) const {
  checked(::kill(first_process(container), number), "cannot signal " + container);
}

pid_t Pod::first_process(const std::string& container) const {
  const auto url = this->container(container)["containerID"].text();
  const auto id = url.substr(url.rfind('/') + 1);
  for (const auto& line : lines(must_run({"ctr", "--namespace", "k8s.io", "tasks", "list"}))) {
    if (!id.empty() && line.starts_with(id)) return std::stoi(line.substr(id.size()));
  }
  throw std::runtime_error("the container " + container + " does not run");
}

pid_t Pod::keeper_process() const { return children(first_process("leasekeeper")).at(0); }

std::string Pod::volume(const std::string& type) const {
  return "/var/lib/kubelet/pods/" + object["metadata"]["uid"].text() + "/volumes/kubernetes.io~" + type;
}

StoppedComponent::StoppedComponent(const std::string& name)
    : pid_(std::stoi(contents(shared_api().directory() + "/" + name + ".pid"))) {
  checked(::kill(pid_, SIGSTOP), "cannot stop " + name);
}

StoppedComponent::~StoppedComponent() { ::kill(pid_, SIGCONT); }

Release::Release(const Timings& timings)
    : site_(shared_api(), {.timings = timings, .rights = std::vector<Right>{}}) {
  site_.api().patch("/api/v1/namespaces/" + site_.name_space(),
                    R"({"metadata":{"labels":{"pod-security.kubernetes.io/enforce":"restricted"}}})");
  write_file(site_.directory() + "/orders", "");
  share_directory();
}

Release::~Release() {
  if (std::uncaught_exceptions() > 0) show_logs();
  run_here("kubectl",
           {"delete", "deployments,replicasets,pods", "--all", "--grace-period=1", "--wait=false"});
}

// The profile forbids a hostPath in a pod, but not behind a claim.
void Release::share_directory() const {
  constexpr auto objects = R"(
apiVersion: v1
kind: PersistentVolume
metadata: {{name: {0}}}
spec:
  accessModes: [ReadWriteMany]
  capacity: {{storage: 1Gi}}
  claimRef: {{namespace: {0}, name: site}}
  hostPath: {{path: {1}}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{name: site}}
spec:
  accessModes: [ReadWriteMany]
  resources: {{requests: {{storage: 1Gi}}}}
)";
  kubectl({"create", "--filename=-"},
          fmt::format(objects, site_.name_space(), json_quote(site_.directory())));
}

void Release::show_logs() const {
  fmt::print("{}", run_here("kubectl", {"get", "pods,leases,events"}).output);
  for (const auto& path : files_under("/var/log/pods")) {
    if (contains(path, "/" + site_.name_space() + "_")) fmt::print("--- {}\n{}", path, contents(path));
  }
}

Finished Release::run_here(const std::string& program, const Words& arguments,
                           const std::string& input) const {
  // The home is shared, for the sake of its caches.
  const auto& node = site_.api().directory();
  return run(Words{program, "--namespace", site_.name_space()} + arguments,
             {{"KUBECONFIG", node + "/kubeconfig"}, {"HOME", node}, {"HELM_PLUGINS", "packaging"}}, input);
}

std::string Release::kubectl(const Words& arguments, const std::string& input) const {
  return output_of(run_here("kubectl", arguments, input));
}

std::string Release::helm(const Words& arguments, const std::string& input) const {
  return output_of(run_here("helm", arguments, input));
}

void Release::install(const std::string& values) {
  upgrade_without_waiting(values);
  await_rollout();
}

void Release::upgrade_without_waiting(const std::string& values) {
  helm({"upgrade", "--install", "controller", "charts/leasekeeper", "--values=tests/pods/values.yaml",
        "--values=-"},
       values);
}

void Release::await_rollout(const std::string& deployment) const {
  const auto over = [&] {
    const auto object = site_.api().get(site_.path("deployments", "apps") + "/" + deployment);
    const auto wanted = object["spec"]["replicas"].integer();
    const auto status = object["status"];
    const auto all = pods();
    return status["observedGeneration"].integer() == object["metadata"]["generation"].integer() &&
           status["updatedReplicas"].integer() == wanted && status["replicas"].integer() == wanted &&
           std::ssize(all) == wanted && std::all_of(all.begin(), all.end(), std::mem_fn(&Pod::ready));
  };
  eventually("the rollout is over", over, rollout_patience);
}

void Release::require_rollout_stalls(const std::function<void()>& break_it) {
  const auto old = pods();
  const auto is_old = [&](const Pod& pod) {
    return std::any_of(old.begin(), old.end(), [&](const Pod& one) { return one.name() == pod.name(); });
  };
  const auto count = [&](const auto& test) { return std::ranges::count_if(pods(), test); };
  break_it();
  EVENTUALLY(count([&](const Pod& pod) { return !is_old(pod) && pod.restarts("controller") > 0; }) == 1);
  // Long enough for a replica that has yielded to campaign again.
  THROUGHOUT(18s, count([&](const Pod& pod) { return !is_old(pod) && pod.ready(); }) == 0);
  REQUIRE(count([&](const Pod& pod) { return is_old(pod) && pod.ready(); }) == std::ssize(old));
  REQUIRE(is_old(await_leader()));
}

std::vector<Pod> Release::pods() const {
  std::vector<Pod> found;
  for (const auto& object : site_.api().get(site_.path("pods"))["items"].items()) found.push_back({object});
  return found;
}

Pod Release::pod(const std::string& name) const { return {site_.api().get(site_.path("pods") + "/" + name)}; }

Pod Release::standby() const {
  for (const auto& pod : pods()) {
    if (!site_.holder().starts_with(pod.name() + "_")) return pod;
  }
  throw std::runtime_error("there is no standby");
}

Pod Release::await_leader() {
  const Time since = now();
  std::string name;
  eventually("the holder works", [&] {
    const auto holder = site_.holder();
    name = holder.substr(0, holder.find('_'));
    const auto own = site_.record().runs(name);
    return !name.empty() && !own.empty() && own.back().last > since;
  });
  return pod(name);
}

void Release::tell(const std::string& order) const {
  append_file(site_.directory() + "/orders", order + "\n");
}

}  // namespace leasekeeper::support
