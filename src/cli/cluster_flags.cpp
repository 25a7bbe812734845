#include "cli/cluster_flags.h"

#include "kube/names.h"

namespace leasekeeper::cli {

Flags with_cluster_flags(Flags more) {
  more.insert(more.begin(),
              {{"lease", "NAME", "", "The Lease"},
               {"namespace", "NS", "", "The Lease's namespace (default: the context's, or the pod's)", 'n'},
               {"kubeconfig", "FILE", "", "Credentials (default: $KUBECONFIG, the pod's, or ~/.kube/config)"},
               {"context", "NAME", "", "The kubeconfig's context (default: its current one)"}});
  return more;
}

kube::ClusterChoice read_cluster_choice(const Arguments& arguments) {
  const auto& namespace_name = arguments.text("namespace");
  if (const auto problem = kube::namespace_problem(namespace_name);
      !namespace_name.empty() && !problem.empty()) {
    arguments.reject("namespace", problem);
  }
  return {arguments.text("kubeconfig"), arguments.text("context"), namespace_name};
}

std::string read_lease_name(const Arguments& arguments) {
  if (!arguments.given("lease")) throw UsageError("--lease is missing: give the name of the Lease");
  const auto& name = arguments.text("lease");
  if (const auto problem = kube::lease_name_problem(name); !problem.empty())
    arguments.reject("lease", problem);
  return name;
}

}  // namespace leasekeeper::cli
