#include "support/site.h"

#include <fmt/core.h>

#include <algorithm>

#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

constexpr const char* rbac = "rbac.authorization.k8s.io";

template <typename Item, typename Format>
std::string json_list(const std::vector<Item>& items, Format format) {
  std::string list;
  for (const auto& item : items) list += (list.empty() ? "" : ",") + format(item);
  return "[" + list + "]";
}

std::string rule(const Right& right) {
  return fmt::format(R"({{"apiGroups":["{}"],"resources":["{}"],"verbs":{},"resourceNames":[{}]}})",
                     right.group, right.resource, json_list(right.verbs, json_quote),
                     right.name.empty() ? "" : json_quote(right.name));
}

std::vector<Right> usual_rights(const std::string& lease) {
  return {lease_right({"create"}),
          lease_right({"get", "update", "watch"}, lease),
          lease_right({"get", "update"}, lease + "-restart"),
          {.resource = "events", .verbs = {"create"}}};
}

std::string pod_spec() {
  return fmt::format(
      R"({{"serviceAccountName":"{}","containers":[{{"name":"main","image":"localhost/none"}}]}})",
      Site::account);
}

std::string create_namespace(const Api& api) {
  return api.create("/api/v1/namespaces", R"({"metadata":{"generateName":"site-"}})")["metadata"]["name"]
      .text();
}

}  // namespace

Right lease_right(const Words& verbs, const std::string& name) {
  return {.group = "coordination.k8s.io", .resource = "leases", .verbs = verbs, .name = name};
}

Site::Site(Api api, SiteOptions options)
    : api_(std::move(api)),
      options_(std::move(options)),
      namespace_(create_namespace(api_)),
      directory_(scratch_directory("site")),
      record_(directory_ + "/record") {
  api_.create(path("serviceaccounts"), fmt::format(R"({{"metadata":{{"name":"{}"}}}})", account));
  token_ = issue_token();
  add_role(options_.rights.value_or(usual_rights(options_.lease)));
}

std::string Site::user() const { return fmt::format("system:serviceaccount:{}:{}", namespace_, account); }

std::string Site::issue_token() const {
  const auto url = fmt::format("{}/{}/token", path("serviceaccounts"), account);
  return api_.create(url, R"({"spec":{"expirationSeconds":86400}})")["status"]["token"].text();
}

void Site::grant(const Right& right) { add_role({right}); }

void Site::add_role(const std::vector<Right>& rights) {
  const auto role = api_.create(
      path("roles", rbac),
      fmt::format(R"({{"metadata":{{"generateName":"role-"}},"rules":{}}})", json_list(rights, rule)));
  api_.create(path("rolebindings", rbac),
              fmt::format(R"({{"metadata":{{"name":"{0}"}},"roleRef":{{"kind":"Role","name":"{0}"}},
                              "subjects":[{{"kind":"ServiceAccount","name":"{1}"}}]}})",
                          role["metadata"]["name"].text(), account));
  if (rights.empty()) return;
  granted_.push_back(rights.front());
  eventually("the role is in force", [&] { return allowed(rights.front()); });
}

void Site::revoke_all() {
  api_.remove(path("rolebindings", rbac));
  for (const auto& right : std::exchange(granted_, {})) {
    eventually("the role is no longer in force", [&] { return !allowed(right); });
  }
}

bool Site::allowed(const Right& right) const {
  const auto slash = std::min(right.resource.find('/'), right.resource.size());
  const auto review = fmt::format(
      R"({{"spec":{{"user":"{}","resourceAttributes":{{"namespace":"{}","group":"{}","resource":"{}",
          "subresource":"{}","verb":"{}","name":"{}"}}}}}})",
      user(), namespace_, right.group, right.resource.substr(0, slash),
      right.resource.substr(std::min(slash + 1, right.resource.size())), right.verbs.at(0), right.name);
  const auto answer = api_.create("/apis/authorization.k8s.io/v1/subjectaccessreviews", review);
  return answer["status"]["allowed"].boolean().value_or(false);
}

std::string Site::path(const std::string& resource, const std::string& group) const {
  return fmt::format("{}/v1/namespaces/{}/{}", group.empty() ? "/api" : "/apis/" + group, namespace_,
                     resource);
}

std::string Site::leases_path() const { return path("leases", "coordination.k8s.io"); }

void Site::re_create_lease(const Json& copy) const {
  api_.remove(lease_path());
  const auto lease = fmt::format(R"({{"metadata":{{"name":"{}","annotations":{}}},"spec":{}}})", lease_name(),
                                 copy["metadata"]["annotations"].dump(), copy["spec"].dump());
  const auto response = fetch(api_.request("POST", leases_path(), lease));
  // A holder that hears of the deletion is quicker.
  if (!response.ok() && response.status != 409) throw std::runtime_error(response.body);
}

void Site::await_renewals(int count) const {
  const auto renew_time = [this] { return lease()["spec"]["renewTime"].text(); };
  for (int i = 0; i < count; ++i) {
    const auto before = renew_time();
    eventually("the Lease is renewed", [&] { return renew_time() != before; });
  }
}

Json Site::create_workload(const std::string& resource, const std::string& name) const {
  return api_.create(path(resource, "apps"), fmt::format(R"({{"metadata":{{"name":"{0}"}},"spec":{{
      "selector":{{"matchLabels":{{"app":"{0}"}}}},
      "template":{{"metadata":{{"labels":{{"app":"{0}"}}}},"spec":{1}}}}}}})",
                                                         name, pod_spec()));
}

bool Site::has_pod_of(const std::string& workload) const {
  return !api_.get(path("pods") + "?labelSelector=app%3D" + workload)["items"].items().empty();
}

Json Site::create_pod(const std::string& name) const {
  return api_.create(path("pods"),
                     fmt::format(R"({{"metadata":{{"name":"{}"}},"spec":{}}})", name, pod_spec()));
}

}  // namespace leasekeeper::support
