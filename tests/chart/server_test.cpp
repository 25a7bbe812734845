// What a real API server makes of the chart's objects.
#include <fmt/core.h>

#include "chart/chart.h"
#include "e2e/commands.h"
#include "support/scratch.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

class RestrictedSite : public Site {
 public:
  RestrictedSite() : Site(shared_api()) {
    api().patch("/api/v1/namespaces/" + name_space(),
                R"({"metadata":{"labels":{"pod-security.kubernetes.io/warn":"restricted"}}})");
  }

  // Requires success without a warning, and returns the output.
  std::string operator()(const Words& command, const std::string& input = "") const {
    const auto result = run(command, {{"KUBECONFIG", kubeconfig_}, {"HOME", directory()}}, input);
    REQUIRE(result.errors == "");
    REQUIRE(result.status == 0);
    return result.output;
  }

 private:
  std::string kubeconfig_ = private_kubeconfig();

  std::string private_kubeconfig() const {
    auto path =
        api().write_kubeconfig(directory() + "/kubeconfig", api().url(), api().admin_token(), name_space());
    must_run({"chmod", "600", path});
    return path;
  }
};

}  // namespace

TEST_CASE("the chart passes helm lint") {
  const RestrictedSite site;
  CHECK(
      contains(site({"helm", "lint", "--strict", "charts/leasekeeper", "--values=examples/wrap-values.yaml"}),
               "0 chart(s) failed"));
}

TEST_CASE("the API server accepts the examples and every feature, under the restricted profile") {
  const RestrictedSite site;
  const auto render = [&](const Words& values) { return Rendered(values, site.name_space()).text(); };
  for (const auto& manifest : {
           render({contents("examples/support-values.yaml")}),
           render({wrapped, "{mode: always-on, attach: web, replicaCount: 1, keeper: {readyWhen: leading}}"}),
           render({contents("examples/wrap-values.yaml"), R"(
fence: {enabled: true}
dashboard: {enabled: true}
service: {enabled: true, ports: [{port: 80}]}
keeper: {evictWhenStuck: true}
lease: {namespace: default}
rbac: {clusterRules: [{apiGroups: [""], resources: [nodes], verbs: [get]}]}
)"}),
       }) {
    CHECK(contains(site({"kubectl", "create", "--dry-run=server", "--filename=-"}, manifest), "created"));
  }
}

TEST_CASE("two releases of one name each get a priority level, also in an upgrade from leader-election") {
  const RestrictedSite one, two;
  const Words install{"helm", "upgrade", "--install", "web", "charts/leasekeeper"};
  // Ahead of the fleet's FlowSchema, which another case installs.
  const Words values{"--set=serviceAccount.name=controller,flowSchema.matchingPrecedence=210"};
  const auto lands_in = [](const Site& site, const std::string& level) {
    return contains(on_lease(site, {"doctor", "--as", site.user()}, site.api().admin_token()).output,
                    "priority level \"" + level + "\", apart from");
  };
  CHECK(contains(one(install + values + Words{"--set=flowSchema.priorityLevel=leader-election"}), "Warning"));
  EVENTUALLY(lands_in(one, "leader-election"));
  for (const auto* site : {&one, &two}) CHECK_FALSE(contains((*site)(install + values), "Warning"));
  for (const auto* site : {&one, &two}) EVENTUALLY(lands_in(*site, "web-leasekeeper." + site->name_space()));
}

TEST_CASE("a tag of digits alone stays those digits, from --set, a file or an earlier release") {
  const RestrictedSite site;
  const Words install{"helm", "upgrade", "--install", "web", "charts/leasekeeper"};
  const auto check_tags = [&](const std::string& keeper, const std::string& controller) {
    const auto pod = site.api().get(site.path("deployments", "apps") + "/web")["spec"]["template"]["spec"];
    CHECK(pod["initContainers"].items().at(0)["image"].text() == "localhost/leasekeeper:" + keeper);
    CHECK(pod["containers"].items().at(0)["image"].text() == "localhost/web:" + controller);
  };
  site(install + Words{"--values=-", "--set=image.tag=9007199254740993,controller.image.tag=007"}, wrapped);
  check_tags("9007199254740993", "007");
  site(install + Words{"--values=-", "--set=image.tag=20261231061500,controller.image.tag=0"}, wrapped);
  check_tags("20261231061500", "0");
  site(install + Words{"--reuse-values", "--set=controller.image.tag=1"});
  check_tags("20261231061500", "1");

  CHECK(Rendered({wrapped, "image: {tag: 20261231}"}).sidecar()["image"].Scalar() ==
        "localhost/leasekeeper:20261231");
  CHECK(contains(helm_template({wrapped, "image: {tag: 9007199254740993}"}).errors, "put it in quotes"));
  CHECK(contains(helm_template({wrapped, "image: {tag: 1.10}"}).errors, "image/tag"));
}

TEST_CASE("quotes, line breaks, templates and variables in values stay text") {
  const std::string text = "it's \"a: b\" # {{ .Chart.Name }} $(HOME) \\d <é>\n---\n  - no\n";
  const auto values = fmt::format(R"(
keeper: {{restartOnLog: ["it's \"a: b\" #\n$(HOME)$$", "010"]}}
podAnnotations: {{note: {0}}}
podLabels: {{number: "1e3"}}
controller: {{args: [{0}, "no", "010", ""], env: [{{name: NOTE, value: {0}}}]}}
)",
                                  json_quote(text));
  const RestrictedSite site;
  const auto notes = site({"helm", "install", "web", "charts/leasekeeper", "--values=-",
                           "--values=" + write_file(site.directory() + "/values.yaml", values)},
                          wrapped);
  CHECK(contains(notes, "kubectl get lease web --namespace " + site.name_space()));

  const auto pod = site.api().get(site.path("deployments", "apps") + "/web")["spec"]["template"];
  const auto controller = pod["spec"]["containers"].items().at(0);
  CHECK(pod["metadata"]["annotations"]["note"].text() == text);
  CHECK(pod["metadata"]["labels"]["number"].text() == "1e3");
  CHECK(controller["env"].items().at(0)["value"].text() == text);
  CHECK(controller["args"].items().at(0).text() == text);
  CHECK(controller["args"].dump().ends_with(R"(,"no","010",""])"));
  // The kubelet halves each $$.
  CHECK(pod["spec"]["initContainers"].items().at(0)["args"].dump().ends_with(
      R"("--restart-on-log=it's \"a: b\" #\n$$(HOME)$$$$","--restart-on-log=010"])"));
}
