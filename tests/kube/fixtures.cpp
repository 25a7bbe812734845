#include "kube/fixtures.h"

#include <cstdlib>
#include <stdexcept>

#include "support/files.h"
#include "support/wait.h"

namespace leasekeeper::kube {

Sandbox::Sandbox() {
  if (::mkdtemp(folder_.data()) == nullptr) throw std::runtime_error("cannot make a temporary folder");
  for (const auto* variable :
       {"KUBECONFIG", "KUBERNETES_SERVICE_HOST", "KUBERNETES_SERVICE_PORT", "POD_NAME", "POD_NAMESPACE",
        "POD_UID", "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "NO_PROXY", "no_proxy"}) {
    set(variable, "");
  }
  set("HOME", folder_);
}

Sandbox::~Sandbox() {
  for (const auto& [variable, value] : saved_) {
    value ? ::setenv(variable.c_str(), value->c_str(), 1) : ::unsetenv(variable.c_str());
  }
  support::remove_tree(folder_);
}

std::string Sandbox::write(const std::string& name, const std::string& text) const {
  const auto path = folder_ + "/" + name;
  support::make_directory(path.substr(0, path.rfind('/')));
  return support::write_file(path, text);
}

void Sandbox::set(const std::string& variable, const std::string& value) {
  const char* old = std::getenv(variable.c_str());
  saved_.emplace(variable, old != nullptr ? std::optional<std::string>(old) : std::nullopt);
  ::setenv(variable.c_str(), value.c_str(), 1);
}

std::string kubeconfig_with(const std::string& cluster, const std::string& user) {
  return "current-context: x\n"
         "contexts: [{name: x, context: {cluster: c, user: u, namespace: apps}}]\n"
         "clusters: [{name: c, cluster: {" +
         cluster +
         "}}]\n"
         "users: [{name: u, user: {" +
         user + "}}]\n";
}

void run_until(Loop& loop, const std::function<bool()>& condition) {
  Timer tick(loop, [&] { loop.stop(); });
  support::eventually("the loop brings the condition about", [&] {
    tick.set_after(10ms);
    loop.run();
    return condition();
  });
}

}  // namespace leasekeeper::kube
