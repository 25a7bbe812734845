#include "pods/release.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

std::string token_of(const Release& release, const Pod& pod) {
  return release.kubectl(
      {"exec", pod.name(), "--", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token"});
}

}  // namespace

TEST_CASE("with the fence on, a deposed pod's write is refused and the holder's accepted") {
  const std::string values = R"(
keeper: {labelPod: true}
rbac: {rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]}
)";
  Release release;
  const auto write = [&](const std::string& token) {
    return fetch(shared_api().request("POST", release.site().path("configmaps"),
                                      R"({"metadata":{"generateName":"work-"}})", token));
  };
  const auto refused = [&](const std::string& token) {
    const auto response = write(token);
    return response.status == 403 && contains(response.body, "does not hold the Lease");
  };

  release.install(values + "fence: {enabled: true}");
  const auto first = release.await_leader();
  const auto second = release.standby();
  const auto first_token = token_of(release, first);
  const auto second_token = token_of(release, second);
  EVENTUALLY(refused(second_token));
  REQUIRE(write(first_token).status == 201);
  REQUIRE(refused(release.site().token()));  // the account's, but no pod's
  REQUIRE(write(shared_api().admin_token()).status == 201);

  // Without the chart's anchor, the API server would from here on go by the holder that it saw last.
  release.install(values);
  EVENTUALLY(write(second_token).status == 201);
  release.install(values + "fence: {enabled: true}");
  EVENTUALLY(refused(second_token));

  first.signal("leasekeeper", SIGSTOP);
  EVENTUALLY(release.site().holder().starts_with(second.name()));
  EVENTUALLY(refused(first_token));
  REQUIRE(write(second_token).status == 201);

  // The deposed pod may still take itself out of the Service.
  first.signal("leasekeeper", SIGCONT);
  EVENTUALLY(release.pod(first.name()).object["metadata"]["labels"]["leasekeeper.io/role"].text() ==
             "standby");
  REQUIRE(release.overlaps() == "");
}
