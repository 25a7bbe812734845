#include "bench/cached.h"

#include <fmt/core.h>

#include <future>
#include <list>

namespace leasekeeper::bench {

void fill_cached_namespace(const support::Api& api) {
  if (api.get("/api/v1/namespaces/" + cached_namespace)) return;
  constexpr int cached_objects = 20'000;
  constexpr int writers = 8;
  const std::string rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/" + cached_namespace;
  api.create("/api/v1/namespaces", fmt::format(R"({{"metadata":{{"name":"{}"}}}})", cached_namespace));
  api.create(rbac + "/roles", R"({"metadata":{"name":"read"},
      "rules":[{"apiGroups":[""],"resources":["configmaps"],"verbs":["get","list","watch"]}]})");
  api.create(rbac + "/rolebindings", R"({"metadata":{"name":"read"},"roleRef":{"kind":"Role","name":"read"},
      "subjects":[{"kind":"Group","name":"system:serviceaccounts"}]})");
  std::list<std::future<void>> running;
  for (int first = 0; first < writers; ++first) {
    running.push_back(std::async(std::launch::async, [&api, first] {
      for (int number = first; number < cached_objects; number += writers) {
        api.create("/api/v1/namespaces/" + cached_namespace + "/configmaps",
                   fmt::format(R"({{"metadata":{{"name":"n{}"}},"data":{{"a":"{:x<500}"}}}})", number, ""));
      }
    }));
  }
  for (auto& one : running) one.get();
}

}  // namespace leasekeeper::bench
