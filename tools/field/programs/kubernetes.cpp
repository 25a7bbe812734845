#include <fmt/core.h>

#include "field/program.h"

namespace leasekeeper::field {
namespace {

const Kind pod{"v1", "Pod", "pods"};

std::string name(int round) { return fmt::format("round-{}", round); }

// A Deployment's pod is made.
struct MakePods : Job {
  using Job::Job;

  void change(int round) override { stage.site().create_workload("deployments", name(round)); }
  bool done(int round) override { return stage.site().has_pod_of(name(round)); }
};

// A pod is bound, to a node that has no kubelet.
struct Bind : Job {
  explicit Bind(Stage& stage) : Job(stage) {
    stage.site().api().create("/api/v1/nodes", R"({"metadata":{"name":"node"},
        "status":{"capacity":{"cpu":"64","memory":"64Gi","pods":"1000"}}})");
  }

  void change(int round) override {
    stage.apply(pod, name(round),
                fmt::format("spec: {{serviceAccountName: {}, tolerations: [{{operator: Exists}}], "
                            "containers: [{{name: main, image: localhost/none}}]}}",
                            Site::account));
  }

  bool done(int round) override { return stage.get(pod, name(round))["spec"]["nodeName"].text() == "node"; }
};

// As kubeadm's.
Probe liveness(int port) {
  return {.page = {port, "/healthz", true}, .timeout = 15, .failures = 8, .delay = 10};
}

const Listed controller_manager({
    .name = "controller-manager",
    .command = {"kube-controller-manager", "--leader-elect=true", "--authentication-skip-lookup"},
    .elects = true,
    .liveness = liveness(10257),
    .cluster_roles = {"cluster-admin"},
    .job = make<MakePods>,
});

const Listed scheduler({
    .name = "scheduler",
    .command = {"kube-scheduler", "--leader-elect=true", "--authentication-skip-lookup"},
    .elects = true,
    .liveness = liveness(10259),
    .cluster_roles = {"system:kube-scheduler", "system:volume-scheduler"},
    .job = make<Bind>,
});

}  // namespace
}  // namespace leasekeeper::field
