// Proxy mode in the sidecar form, from the chart.
#include <fmt/core.h>

#include <future>
#include <list>

#include "pods/release.h"
#include "support/client_go.h"
#include "support/faults.h"
#include "support/operator.h"
#include "support/tls_client.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

std::string as_list(const Words& words) {
  std::string list;
  for (const auto& word : words) list += json_quote(word) + ",";
  return "[" + list + "]";
}

// Its keepers reach the API server through a proxy for faults.
struct ProxiedRelease : Release {
  using Release::Release;

  void install_with(const std::string& image, const Words& command, int replicas) {
    install(fmt::format(R"(
mode: proxy
replicaCount: {}
keeper: {{slowLatency: 250ms}}
sidecar: {{env: [{{name: KUBERNETES_SERVICE_PORT, value: "{}"}}]}}
controller: {{image: {{repository: localhost/{}}}, command: {}}}
)",
                        replicas, proxy.port(), image, as_list(command)));
  }

  void install_operator() {
    install_widgets(site());
    install_with("operator", operator_in_pod(site()), 2);
  }

  void install_component(Words command) {
    std::erase(command, "--kubeconfig=");
    copy_program(lines(must_run({"which", command[0]})).at(0), site().directory());
    command[0] = "/site/" + command[0];
    kubectl({"create", "clusterrolebinding", site().name_space(), "--clusterrole=cluster-admin",
             "--user=" + site().user()});
    install_with("controller", command + election_flags(site()), 1);
    EVENTUALLY(!site().holder().empty());
  }

  void require_undisturbed() {
    site().await_renewals(3);
    REQUIRE(site().term() == 0);
    for (const auto& pod : pods()) {
      EVENTUALLY(pod.controller_state() == "running");
      REQUIRE(pod.keeper_status()["protected"].boolean() == true);
      REQUIRE(pod.keeper_status()["controller"]["restarts"].integer() == 0);
      REQUIRE(pod.restarts("controller") == 0);
    }
  }

  Proxy proxy{shared_api().port(), Loopback::node};
};

}  // namespace

TEST_CASE(
    "proxy: the operator and kube-scheduler and kube-controller-manager come through the seven faults") {
  std::list<ProxiedRelease> releases(3);
  releases.front().install_operator();
  std::next(releases.begin())->install_component(kube_scheduler(""));
  releases.back().install_component(kube_controller_manager("", "ttl"));
  releases.front().await_leader();

  for (const auto& fault : api_faults()) {
    INFO(fault.name);
    std::list<std::future<void>> running;
    for (auto& release : releases)
      running.push_back(
          std::async(std::launch::async, [&] { fault.inflict(release.site(), {&release.proxy}); }));
    for (auto& one : running) one.get();
    for (auto& release : releases) release.require_undisturbed();
  }
  releases.front().await_leader();
  REQUIRE(releases.front().runs().size() == 1);
}

TEST_CASE("proxy: the operator outlasts its keeper and a new token, and hands over when its pod is deleted") {
  ProxiedRelease release(default_timings);
  release.install_operator();
  const auto leader = release.await_leader();
  ::kill(leader.keeper_process(), SIGKILL);
  EVENTUALLY(contains(leader.keeper_status()["decisions"].dump(), "KeeperFailed"));

  {
    // As the kubelet does after 48 minutes. Until then it puts its own token back whenever it syncs the pod.
    const StoppedComponent kubelet("kubelet");
    const auto token = release.site().issue_token();
    const auto data = lines(must_run({"find", leader.volume("projected"), "-name", "..data"})).at(0);
    must_run({"chmod", "644", write_file(data + "/token", token)});
    EVENTUALLY(contents(leader.volume("empty-dir") + "/leasekeeper-account/token") == token);
    release.await_leader();
  }
  release.require_undisturbed();

  release.kubectl({"delete", "pod", leader.name(), "--wait=false"});
  EVENTUALLY(release.runs().size() == 2);
  REQUIRE(release.overlaps() == "");
}

TEST_CASE("proxy: kubectl follows logs and executes commands through the relay") {
  Release release;
  release.install(
      "{replicaCount: 1, controller: {command: [sh, -c, 'while :; do echo tick; sleep 0.2; done']}}");
  const auto pod = release.pods().at(0).name();
  auto options = proxied({"sleep", "300"});
  options.start = false;
  options.binary = built("leasekeeper-static");
  Replica relay(release.site(), "relay", options);
  relay.use_admin_token();
  relay.start_keeper();
  const Words kubectl = {"kubectl", "--kubeconfig", relay.relay_kubeconfig_path(), "--cache-dir",
                         relay.directory()};

  const Process logs(
      {.command = kubectl + Words{"logs", "--follow", "--tail=0", pod}, .log = relay.directory() + "/logs"});
  EVENTUALLY(occurrences(logs.log(), "tick") >= 5);
  for (const std::string websockets : {"true", "false"}) {
    const auto echoed = run(kubectl + Words{"exec", "--stdin", pod, "--", "cat"},
                            {{"KUBECTL_REMOTE_COMMAND_WEBSOCKETS", websockets}}, "both ways");
    REQUIRE(echoed.output == "both ways");
  }
}

// The image's libcurl is a build of its own.
TEST_CASE("proxy: the image's binary opens connections past descriptor 1,024") {
  Site site(shared_api());
  auto options = proxied({"sleep", "300"});
  options.start = false;
  options.binary = built("leasekeeper-static");
  Replica relay(site, "relay", options);
  relay.use_admin_token();
  relay.start_keeper();
  const RelayAccess access(relay.relay_kubeconfig_path());

  std::list<TlsClient> watches;
  while (watches.size() < 600) {
    watches.emplace_back(access.port)
        .send(fmt::format("GET {}?watch=1&resourceVersion=0 HTTP/1.1\r\nAuthorization: Bearer {}\r\n\r\n",
                          site.path("configmaps"), access.token));
  }
  EVENTUALLY(relay.metric("leasekeeper_proxy_requests_total") >= 600);
  for (auto& watch : watches) REQUIRE(contains(watch.read_until("\r\n\r\n"), " 200 "));
}
