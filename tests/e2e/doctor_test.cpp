#include <fmt/core.h>

#include "base/string_tools.h"
#include "e2e/commands.h"
#include "support/client_go.h"
#include "support/throttle.h"

namespace leasekeeper::support {
namespace {

const std::string flow_schemas = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas";

// Nothing on a loaded machine counts as slow with these.
Finished doctor(const Site& site, const Words& flags = {}, const std::string& token = "") {
  return on_lease(
      site, Words{"doctor", "--lease-duration=2m", "--renew-deadline=90s", "--slow-latency=30s"} + flags,
      token);
}

Finished doctor_as_account(const Site& site) {
  return doctor(site, {"--as", site.user()}, site.api().admin_token());
}

Finished doctor_at(const Site& site, const std::string& server, const Words& flags = {}) {
  const auto kubeconfig =
      site.api().write_kubeconfig(site.directory() + "/kubeconfig", server, site.token(), site.name_space());
  return run(Words{built("leasekeeper"), "doctor", "--lease", site.lease_name(), "--kubeconfig", kubeconfig} +
             flags);
}

// The rest of each line that holds `text`.
Words after(const std::string& text, const Finished& finished) {
  Words rests;
  for (const auto& line : lines(finished.output)) {
    if (contains(line, text)) rests.push_back(line.substr(line.find(text) + text.size()));
  }
  return rests;
}

TEST_CASE("doctor: a working set-up has no fault, and its holder is not disturbed") {
  Site site(shared_api(), {.timings = default_timings});
  const Replica a(site, "a");
  const auto first = a.await_run(1);
  const auto finished = doctor(site);
  check_says(finished, 0, "ok       credentials: " + site.user());
  check_says(finished, 0, "ok       election: " + first.start.holder + " holds term");
  check_says(finished, 0, "ok       writes: 5 dry runs");
  CHECK_FALSE(contains(finished.output, "may not"));
  CHECK_FALSE(contains(finished.output, site.token()));
  CHECK_FALSE(contains(finished.output, "\x1b"));

  check_says(doctor(site, {"--mode", "always-on"}), 1, "runs in exclusive mode");
  site.await_renewals(1);
  CHECK(a.runs().size() == 1);
  CHECK(site.holder() == first.start.holder);
}

TEST_CASE("doctor: it leaves nothing behind") {
  const Site site(shared_api());
  check_says(doctor(site, always_on), 0, "there is no Lease");
  CHECK(site.api().get(site.leases_path())["items"].items().empty());
  CHECK(site.api().get(site.path("events"))["items"].items().empty());

  create_lease(site, site.lease_name(), "", 1);
  const auto before = site.lease().dump();
  check_says(doctor(site), 0, "nobody holds the Lease");
  CHECK(site.lease().dump() == before);
}

TEST_CASE("doctor: bad credentials and a server that is not there are faults") {
  const Site site(shared_api());
  check_says(doctor(site, {}, "wrong"), 1, "fault    credentials: the API server does not accept");
  check_says(doctor(site, {"--as", "somebody"}), 1, "without --as");
  check_says(doctor(site, {"--as", "a\r\nX: y"}), 2, "--as");
  check_says(doctor_at(site, "https://" + address(reserve_port())), 1, "fault    credentials: cannot reach");

  const auto anonymous = write_file(site.directory() + "/anonymous", fmt::format(R"(
      current-context: x
      contexts: [{{name: x, context: {{cluster: c}}}}]
      clusters: [{{name: c, cluster: {{server: '{}', insecure-skip-tls-verify: true}}}}])",
                                                                                 site.api().url()));
  const auto finished = run({built("leasekeeper"), "doctor", "--lease", "l", "--kubeconfig", anonymous});
  check_says(finished, 1, "sees no credentials");
  check_says(finished, 1, "certificate is not checked");
  check_says(doctor(site, {"-n", "absent"}, site.api().admin_token()), 1, "create the namespace");
}

TEST_CASE("doctor: get, create and update are enough, until a flag needs more") {
  const Site site(shared_api(), least_rights());
  const auto finished = doctor(site);
  check_says(finished, 0, "warning  permissions: may not watch leases");
  check_says(finished, 0, "warning  permissions: may not create events");
  check_says(doctor(site, {"--label-pod"}), 1, "fault    permissions: may not patch pods");
  check_says(doctor(site, {"--metrics-url", "https://127.0.0.1:8443/metrics"}), 0, "may not get /metrics");
}

TEST_CASE("doctor: the rules that it suggests are the ones that are missing") {
  const Site site(shared_api(), {.rights = std::vector<Right>()});
  const Words flags = always_on + Words{"--label-pod", "--evict-when-stuck", "--watch-lease", "own"};
  const auto finished = doctor(site, flags);
  check_says(finished, 1, "may not update leases \"controller-restart\"");
  const auto rules = after("bound to this user: ", finished);
  CHECK(rules.size() == 10);

  std::string list;
  for (const auto& rule : rules) list += (list.empty() ? "" : ",") + rule;
  const auto roles = site.path("roles", "rbac.authorization.k8s.io");
  const auto role = site.api().get(roles)["items"].items().at(0)["metadata"]["name"].text();
  site.api().patch(roles + "/" + role, R"({"rules":[)" + list + "]}");
  EVENTUALLY(!contains(doctor(site, flags).output, "may not"));
  check_says(doctor(site, flags), 0, "\"own\" of --watch-lease does not exist");
}

TEST_CASE("doctor: slow writes are a fault, with timings that it then accepts") {
  const Site site(shared_api());
  Proxy proxy(site.api().port());
  proxy.delay_replies(250ms);
  const auto finished =
      doctor_at(site, proxy.url(), {"--lease-duration=2s", "--renew-deadline=500ms", "--retry-period=100ms"});
  check_says(finished, 1, "fault    writes: 5 dry runs");
  const auto advice = after("if that is usual here, give ", finished);
  REQUIRE(advice.size() == 1);
  EVENTUALLY(doctor_at(site, proxy.url(), split(advice.front(), ' ')).status == 0);
}

TEST_CASE("doctor: it names the priority level, and sees a FlowSchema take effect") {
  const Site site(shared_api());
  check_says(doctor(site), 0, "warning  priority: Lease calls land in the priority level with the UID");
  check_says(doctor_as_account(site), 0, "\"workload-low\" with this user's other requests");
  check_says(doctor(site, {}, site.api().admin_token()), 0, "\"exempt\", which never queues");

  site.api().create(flow_schemas, fmt::format(R"({{"metadata":{{"name":"{}"}},"spec":{{
      "priorityLevelConfiguration":{{"name":"leader-election"}},"matchingPrecedence":250,"rules":[{{
        "subjects":[{{"kind":"User","user":{{"name":"{}"}}}}],
        "resourceRules":[{{"verbs":["get","create","update"],"apiGroups":["coordination.k8s.io"],
                          "resources":["leases"],"namespaces":["*"]}}]}}]}}}})",
                                              site.name_space(), site.user()));
  EVENTUALLY(contains(doctor_as_account(site).output, "\"leader-election\", apart from"));
  check_says(doctor_as_account(site), 0, "warning  priority: that level is the control plane's");

  // Only the writes join the Lease calls, and /version stays where it was.
  site.api().patch(flow_schemas + "/" + site.name_space(), fmt::format(R"({{"spec":{{
      "priorityLevelConfiguration":{{"name":"workload-high"}},"rules":[{{
        "subjects":[{{"kind":"User","user":{{"name":"{}"}}}}],
        "resourceRules":[{{"verbs":["create","update"],"apiGroups":["*"],"resources":["*"],"namespaces":["*"]}}]}}]}}}})",
                                                                       site.user()));
  EVENTUALLY(contains(doctor_as_account(site).output, "\"workload-high\" with this user's other requests"));
  site.api().remove(flow_schemas + "/" + site.name_space());
}

TEST_CASE("doctor: real 429s are a fault" * doctest::timeout(240)) {
  const Site site(shared_api());
  const Throttle throttle(site, Throttle::Scope::all_but_leases);
  const auto finished = doctor_as_account(site);
  check_says(finished, 1, "API Priority and Fairness rejects this user");
  CHECK(contains(finished.errors, "selfsubjectaccessreviews; the API server answered 429, so this is try"));
  check_says(finished, 1, "ok       writes");
}

TEST_CASE("doctor: client-go on the same Lease is a rival") {
  const Site site(shared_api(), {.timings = {10min, 5min, 2s}});
  const ClientGoCandidate rival(site, "scheduler");
  EVENTUALLY(rival.has_led());
  check_says(doctor(site), 0, "warning  election: a rival election holds the Lease: " + site.holder());
  check_says(doctor(site, always_on), 1, "fault    election: a rival election");
}

TEST_CASE("doctor: a command that elects by itself is a rival") {
  const Site site(shared_api());
  const auto with = [&](const std::string& flag) {
    return run(command(site, {"doctor", "--lease", site.lease_name()}) + Words{"--", "manager", flag});
  };
  check_says(with("--leader-elect"), 1, "write --leader-elect=false");
  check_says(with("--enable-leader-election=true"), 1, "write --enable-leader-election=false");
  CHECK_FALSE(contains(with("--leader-elect=false").output, "rival"));
}

TEST_CASE("doctor: it says why nothing is happening") {
  const Site site(shared_api());
  create_lease(site, site.lease_name(), "a", 3600);
  const auto annotate = [&](const std::string& members) {
    site.api().patch(site.lease_path(), R"({"metadata":{"annotations":{)" + members + "}}}");
    return doctor(site);
  };
  const auto held_back = annotate(R"("leasekeeper.io/reported-by":"a","leasekeeper.io/mode":"exclusive",
      "leasekeeper.io/controller":"stopped","leasekeeper.io/pressure":"throttled")");
  check_says(held_back, 0, "the holder's controller is stopped");
  check_says(held_back, 0, "the holder finds the API server throttled");
  check_says(annotate(R"("leasekeeper.io/pause":"2200-01-01T00:00:00Z")"), 0, "remedy: leasekeeper resume");
  site.api().patch(site.lease_path(), R"({"spec":{"renewTime":"2020-01-01T00:00:00.000000Z"}})");
  check_says(doctor(site), 0, "the Lease has expired");
}

}  // namespace
}  // namespace leasekeeper::support
