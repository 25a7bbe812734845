#include "field/stage.h"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "field/program.h"
#include "support/files.h"
#include "support/scratch.h"

namespace leasekeeper::field {
namespace {

const Kind cluster_role_kind{"rbac.authorization.k8s.io/v1", "ClusterRole", "clusterroles", true};
const Kind binding_kind{"rbac.authorization.k8s.io/v1", "ClusterRoleBinding", "clusterrolebindings", true};

}  // namespace

Stage::Stage(const Api& api, const Program& program)
    : program_(program), site_(api, {.rights = std::vector<Right>()}) {
  make_directory(config_directory());
  api.write_kubeconfig(site_.directory() + "/kubeconfig", api.url(), api.admin_token(), site_.name_space());
  for (const auto& role : program.cluster_roles) bind(role);
  if (!program.rules.empty()) {
    apply(cluster_role_kind, program.name, "rules:" + program.rules);
    bind(program.name);
  }
  install_crds();
}

std::string Stage::path(const Kind& kind, const std::string& name) const {
  return fmt::format("/{}/{}{}/{}/{}", kind.api_version == "v1" ? "api" : "apis", kind.api_version,
                     kind.cluster_scoped ? "" : "/namespaces/" + site_.name_space(), kind.resource, name);
}

void Stage::apply(const Kind& kind, const std::string& name, const std::string& fields,
                  const std::string& metadata) const {
  auto request = site_.api().request("PATCH", path(kind, name) + "?fieldManager=field&force=true",
                                     fmt::format("apiVersion: {}\nkind: {}\nmetadata: {{name: {}, {}}}\n{}\n",
                                                 kind.api_version, kind.name, name, metadata, fields));
  request.headers.back() = "Content-Type: application/apply-patch+yaml";
  if (const auto response = fetch(request); !response.ok())
    throw std::runtime_error(fmt::format("cannot apply the {} {}: {}", kind.name, name, response.body));
}

Json Stage::get(const Kind& kind, const std::string& name) const { return site_.api().get(path(kind, name)); }

void Stage::bind(const std::string& cluster_role) const {
  apply(binding_kind, site_.name_space() + "-" + cluster_role,
        fmt::format("roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: '{}'}}\n"
                    "subjects: [{{kind: ServiceAccount, namespace: {}, name: {}}}]",
                    cluster_role, site_.name_space(), Site::account));
}

void Stage::install_crds() const {
  if (program_.crds.empty()) return;
  const auto files = "--filename=" + installed("crds/" + program_.crds);
  run({"kubectl", "apply", "--server-side", "--validate=false", files});
  eventually(program_.name + "'s CRDs are served", [this] {
    const auto crd =
        site_.api().get("/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + program_.crd);
    return program_.crd.empty() || holds({}, crd["status"]["conditions"], "Established", "True");
  });
}

void Stage::remove_crd() const { run({"kubectl", "delete", "crd", program_.crd}); }

void Stage::configure(const std::string& file, const std::string& text) const {
  write_file(config_directory() + "/" + file, text);
}

std::string Stage::run(const Words& command, Environment environment) const {
  const auto folder = scratch_directory("run");
  environment.insert({{"KUBECONFIG", site_.directory() + "/kubeconfig"}, {"HOME", site_.directory()}});
  Process process({.command = command,
                   .log = folder + "/errors.log",
                   .environment = environment,
                   .output = folder + "/output"});
  if (process.wait(5min) != 0) throw std::runtime_error(command[0] + " failed: " + process.log());
  return contents(folder + "/output");
}

bool holds(const Json& object, const Json& conditions, const std::string& type, const std::string& status) {
  return std::ranges::any_of(conditions.items(), [&](const Json& condition) {
    return condition["type"].text() == type && condition["status"].text() == status &&
           (!object ||
            condition["observedGeneration"].integer() == object["metadata"]["generation"].integer());
  });
}

}  // namespace leasekeeper::field
