#include "cli/pod_facts.h"

namespace leasekeeper::cli {
namespace {

Workload workload_of(const Json& metadata) {
  Workload workload{metadata["namespace"].text(), "Pod", metadata["name"].text()};
  for (const auto& owner : metadata["ownerReferences"].items()) {
    if (owner["controller"].boolean() != true) continue;
    workload.kind = owner["kind"].text();
    workload.name = owner["name"].text();
  }
  // The ReplicaSets of one Deployment differ by this.
  const auto ending = "-" + metadata["labels"]["pod-template-hash"].text();
  if (workload.kind == "ReplicaSet" && workload.name.ends_with(ending)) {
    workload.kind = "Deployment";
    workload.name.resize(workload.name.size() - ending.size());
  }
  return workload;
}

}  // namespace

PodFacts read_pod(const Json& pod) {
  PodFacts facts{.workload = workload_of(pod["metadata"]),
                 .runs = pod["status"]["phase"].text() == "Running" && !pod["metadata"]["deletionTimestamp"]};
  for (const auto& container : pod["status"]["containerStatuses"].items()) {
    facts.runs &= bool(container["state"]["running"]);
    facts.restarts += container["restartCount"].integer().value_or(0);
  }
  return facts;
}

std::string pod_name_in(const std::string& holder) { return holder.substr(0, holder.find('_')); }

}  // namespace leasekeeper::cli
