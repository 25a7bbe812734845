#include <fmt/core.h>

#include "field/program.h"

namespace leasekeeper::field {
namespace {

constexpr auto configuration = R"(terraform {{
  backend "kubernetes" {{
    secret_suffix     = "state"
    namespace         = "{}"
    in_cluster_config = true
  }}
}}
variable "round" {{}}
resource "terraform_data" "work" {{
  triggers_replace = var.round
  provisioner "local-exec" {{ command = "sleep 3" }}
}}
)";

// As a runner does, it applies each new round, and tries again until that succeeds.
constexpr auto runner = R"sh(cd /data && cp /config/main.tf . || exit
while sleep 1; do
  read -r round </config/round
  [ "$round" != "$applied" ] || continue
  { [ "$applied" ] || tofu init -no-color; } && tofu apply -no-color -auto-approve -var "round=$round" &&
    applied=$round && echo "applied round $round" || sleep 4
done)sh";

// Its state is locked and unlocked.
struct Lock : Job {
  explicit Lock(Stage& stage) : Job(stage) {
    stage.configure("main.tf", fmt::format(configuration, stage.site().name_space()));
    stage.configure("round", "\n");
  }

  void change(int round) override {
    // Each write of the Lease moves its version, so a lock is seen however brief it is.
    version_before = lock()["metadata"]["resourceVersion"].text();
    stage.configure("round", fmt::format("{}\n", round));
  }

  bool done(int round) override {
    if (!stage.replicas->logged(fmt::format("applied round {}\n", round))) return false;
    const Json lease = lock();
    return lease["metadata"]["resourceVersion"].text() != version_before && !lease["spec"]["holderIdentity"];
  }

  Json lock() const {
    return stage.get({"coordination.k8s.io/v1", "Lease", "leases"}, "lock-tfstate-default-state");
  }

  std::string version_before;
};

const Listed opentofu({
    .name = "opentofu",
    .command = {"sh", "-c", runner},
    .rules = R"(
- {apiGroups: ["", coordination.k8s.io], resources: [secrets, leases], verbs: [get, list, create, update]})",
    .job = make<Lock>,
});

}  // namespace
}  // namespace leasekeeper::field
