// What the manual tells people to type.
#include <fmt/format.h>
#include <re2/re2.h>

#include "pods/release.h"
#include "support/operator.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

constexpr auto widgets_manifest = R"(
apiVersion: apps/v1
kind: Deployment
metadata: {{name: widgets}}
spec:
  selector: {{matchLabels: {{app: widgets}}}}
  template:
    metadata: {{labels: {{app: widgets}}}}
    spec:
      serviceAccountName: controller
      securityContext: {{runAsNonRoot: true, seccompProfile: {{type: RuntimeDefault}}}}
      containers:
        - name: manager
          image: localhost/operator:test
          args: [--namespace={}]
          securityContext: {{allowPrivilegeEscalation: false, capabilities: {{drop: [ALL]}}}}
)";

struct Step {
  std::string command;
  std::string output;
};

std::vector<Step> steps_in(const std::string& page) {
  std::vector<Step> steps;
  bool in_block = false;
  for (const auto& line : lines(page)) {
    if (line.starts_with("```")) {
      in_block = line == "```console";
    } else if (in_block && line.starts_with("$ ")) {
      steps.push_back({line.substr(2)});
    } else if (in_block) {
      steps.back().output += line + "\n";
    }
  }
  return steps;
}

// Without the times, names and process IDs, which differ from run to run.
std::string wording(std::string text) {
  RE2::GlobalReplace(&text, R"(widgets-\S+|\S*\d\S*[a-zA-Z]\S*|pid \d+)", "_");
  RE2::GlobalReplace(&text, " +", " ");
  return text;
}

}  // namespace

TEST_CASE("manual: the walk-through's commands give its output") {
  Release release;
  Site& site = release.site();
  install_widgets(site, false);
  site.grant(lease_right({"get", "create", "update"}));
  site.grant({"", "events", {"create", "patch"}});
  release.kubectl({"create", "--filename=-"}, fmt::format(widgets_manifest, site.name_space()));
  EVENTUALLY(!site.holder().empty());
  release.await_rollout("widgets");

  const Api& api = site.api();
  const Environment variables{{"KUBECONFIG", api.write_kubeconfig(site.directory() + "/admin", api.url(),
                                                                  api.admin_token(), site.name_space())},
                              {"HOME", api.directory()},
                              {"APP", "widgets"},
                              {"REPOSITORY", "localhost/leasekeeper"},
                              {"TAG", "dev"},
                              {"API_SERVER", lines(contents(api.directory() + "/kube-apiserver.pid")).at(0)}};
  const auto steps = steps_in(contents("docs/walkthrough.md"));
  REQUIRE(steps.size() >= 8);
  for (const auto& step : steps) {
    Finished result;
    const auto gives_it = [&] {
      result = run({"bash", "-o", "pipefail", "-c", "exec 2>&1; " + step.command}, variables);
      return result.status == 0 && wording(result.output).ends_with(wording(step.output));
    };
    // A reader looks again until it has happened, but changes nothing twice.
    const bool changes = RE2::PartialMatch(step.command, "^(helm|kill|kubectl patch) ");
    const bool gave_it = changes ? gives_it() : within(patience, gives_it);
    fmt::print("$ {}\n{}", step.command, result.output);
    CHECK(gave_it);
  }
}

TEST_CASE("manual: the image runs inject from standard input, as under docker run -i") {
  const auto manifest = fmt::format(widgets_manifest, "team");
  // ctr misses an end of input that comes before the task has started.
  constexpr auto script = R"(export CONTAINERD_NAMESPACE=k8s.io
{ cat; until ctr tasks list | grep '^inject .*RUNNING' >/dev/null; do sleep 0.2; done; sleep 0.2; } |
  ctr run --rm localhost/leasekeeper:dev inject /leasekeeper inject --image=mine)";
  const auto result = run({"bash", "-c", script}, {}, manifest);
  REQUIRE_MESSAGE(result.status == 0, result.errors);
  REQUIRE(result.output == run({"leasekeeper", "inject", "--image=mine"}, {}, manifest).output);
}
