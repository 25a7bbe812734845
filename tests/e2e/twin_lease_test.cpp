// Every ordinary use of a Lease, with and without a keeper.
#include <fmt/core.h>

#include "e2e/commands.h"
#include "e2e/twin.h"

namespace leasekeeper::support {
namespace {

constexpr Timings flux_timings{35s, 30s, 5s};

// On the Python client. It counts by its own duration, as that client's elector does, or with "clock" it
// compares renewTime with its clock. It exits when it has failed to renew for its deadline.
constexpr auto python_elector = R"(
import datetime, json, os, sys, threading, time
from kubernetes import client, config
config.load_kube_config()
namespace, record, rule = sys.argv[1:4]
duration, deadline, period = map(float, sys.argv[4:])
leases, pod = client.CoordinationV1Api(), os.environ["POD_NAME"]
me, seen, seen_at, failing_since = f"{pod}_{os.getpid()}", None, 0, None

def note(event):
    with open(record, "a") as file:
        file.write(f"{time.clock_gettime_ns(time.CLOCK_BOOTTIME)} {event} {os.getpid()} {os.getpid()} {pod} - - -\n")

def work():
    note("start")
    while failing_since is None or time.monotonic() < failing_since + deadline:
        note("work")
        time.sleep(0.1)
    os._exit(1)

def acquire_or_renew():
    global seen, seen_at
    now = datetime.datetime.now(datetime.timezone.utc)
    spec = {"holderIdentity": me, "leaseDurationSeconds": int(duration), "renewTime": now.strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
    try:
        lease = json.loads(leases.read_namespaced_lease("controller", namespace, _preload_content=False).data)
    except client.ApiException as error:
        if error.status != 404:
            raise
        return leases.create_namespaced_lease(namespace, {"metadata": {"name": "controller"}, "spec": spec})
    holder, renewed = lease["spec"].get("holderIdentity", ""), lease["spec"]["renewTime"]
    os.write(1, f"read: {holder} {renewed}\n".encode())
    if renewed != seen:
        seen, seen_at = renewed, time.monotonic()
    age = (now - datetime.datetime.fromisoformat(renewed)).total_seconds() if rule == "clock" else time.monotonic() - seen_at
    if holder in ("", me) or age > duration:
        lease["spec"].update(spec)
        return leases.replace_namespaced_lease("controller", namespace, lease)

worker = None
while True:
    failing_since = failing_since or time.monotonic()
    try:
        if acquire_or_renew():
            failing_since = None
            if not worker:
                (worker := threading.Thread(target=work)).start()
    except Exception as error:
        print(repr(error), getattr(error, "body", ""), flush=True)
    time.sleep(period)
)";

Words python(Site& site, const std::string& rule) {
  Words command{"/usr/bin/python3", "-c", python_elector, site.name_space(), site.record().path(), rule};
  for (const Duration span :
       {site.timings().lease_duration, site.timings().renew_deadline, site.timings().retry_period})
    command.push_back(std::to_string(to_seconds(span)));
  return command;
}

bool is_marked(const Site& site, const std::string& name) {
  return contains(site.api().get(site.leases_path() + "/" + name).dump(), "leasekeeper");
}

TEST_CASE("twin: OpenTofu locks its state through a long apply, and unlocks it") {
  const auto twins = play_twins(quarter_timings, [](Twin& twin) {
    twin.site.grant({"", "secrets", {"get", "list", "create", "update"}});
    const auto directory = make_directory(twin.site.directory() + "/tofu");
    // The apply outlasts the keeper's default duration.
    write_file(directory + "/main.tf", fmt::format(R"(terraform {{
  backend "kubernetes" {{
    secret_suffix = "state"
    namespace     = "{}"
  }}
}}
resource "terraform_data" "slow" {{
  provisioner "local-exec" {{ command = "sleep 17" }}
}}
)",
                                                   twin.site.name_space()));
    const auto* script =
        R"(cd "$0" && export HOME=$0 KUBE_CONFIG_PATH=$KUBECONFIG && tofu init && tofu apply -auto-approve &&
                            tofu plan -detailed-exitcode; echo "tofu ended with $?"; sleep 300)";
    const auto& pod = twin.add("a", {"sh", "-c", script, directory});
    eventually(
        "tofu has ended", [&] { return contains(pod.log(), "tofu ended with"); }, 2min);
    const auto lock = twin.site.api().get(twin.site.leases_path())["items"].items().at(0);
    MUST_HOLD(contains(pod.log(), "tofu ended with 0") && !lock["spec"]["holderIdentity"] &&
              !lock["metadata"]["annotations"]);
  });
  CHECK(twins.kept.lost_processes == 0);
}

TEST_CASE("twin: a kept elector that counts by its own duration never leads beside a stock rival") {
  const auto twins = play_twins({8s, 5s, 1s}, [](Twin& twin) {
    auto& leader = twin.add("a", python(twin.site, "own"), {"--on-deadline=pause"});
    twin.await_work("a");
    if (twin.has_keeper) EVENTUALLY(leader.keeper().decisions("Keeping") == 1);
    twin.add_stock("rival", python(twin.site, "own"));
    leader.proxy().delay_replies(1200ms);
    twin.site.await_renewals(5);
    leader.proxy().refuse();
    twin.await_work("rival");
    twin.site.await_renewals(4);
  });
  CHECK_SAFETY(twins.kept.overlaps.empty());
}

TEST_CASE("twin: a standby that compares renewTime with its clock reads what is stored, and takes over") {
  play_twins(quarter_timings, [](Twin& twin) {
    auto& leader = twin.add("a", python(twin.site, "clock"));
    twin.await_work("a");
    const auto& standby = twin.add("b", python(twin.site, "clock"));
    EVENTUALLY(occurrences(standby.log(), "read: a_") > 3);
    twin.fail_over(leader);
  });
}

TEST_CASE("twin: a sharded gateway that campaigns again after a loss is never frozen") {
  const auto twins = play_twins(quarter_timings, [](Twin& twin) {
    const auto& pod = twin.add("a", widget_operator(twin.site, {"--bare", "--survives-loss", "--shards=10"}));
    for (const auto fault : {&Proxy::refuse, &Proxy::stall}) {
      twin.await_work();
      twin.site.await_renewals(2);
      twin.outage(2 * past_expiry, fault);
    }
    twin.await_work();
    MUST_HOLD(!is_marked(twin.site, "controller") && !is_marked(twin.site, "shard-9"));
    if (!twin.has_keeper) return;
    EVENTUALLY(pod.keeper().status()["leases"].items().size() == 11 &&
               pod.keeper().status()["problems"].items().empty());
    const auto says = [&](const char* command) {
      return on_lease(twin.site, {command}, twin.site.api().admin_token()).output;
    };
    EVENTUALLY(
        contains(says("status"), "It is only watched, because the controller has not been seen to exit"));
    MUST_HOLD(contains(says("doctor"), "leasekeeper.io/on-deadline: pause"));
  });
  CHECK(twins.stock.lost_processes == 0);
}

TEST_CASE(
    "twin: an operator with more elections and a heartbeat keeps its process, and they are all handed over") {
  const auto twins = play_twins(quarter_timings, [](Twin& twin) {
    install_widgets(twin.site);
    const auto command = widget_operator(twin.site, {"--shards=3", "--heartbeat"});
    const auto holder = [&](const char* name) {
      return twin.site.api().get(twin.site.leases_path() + "/" + name)["spec"]["holderIdentity"].text();
    };
    auto& first = twin.add("a", command);
    twin.await_work();
    EVENTUALLY(!holder("shard-0").empty() && !holder("shard-1").empty() && !holder("shard-2").empty() &&
               holder("a") == "a");
    twin.site.await_renewals(2);
    twin.outage(past_expiry);
    twin.await_work();
    if (!twin.has_keeper) return;
    MUST_HOLD(is_marked(twin.site, "shard-2") && !is_marked(twin.site, "a"));
    first.terminate();
    EVENTUALLY(holder("controller").empty() && holder("shard-0").empty() && holder("shard-2").empty());
    MUST_HOLD(holder("a") == "a");
  });
  CHECK(twins.stock.lost_processes > 0);
  CHECK(twins.kept.lost_processes == 0);
}

TEST_CASE("twin: an elector with a plain User-Agent that exits on a loss is kept from its second outage on") {
  const auto twins = play_twins(quarter_timings, [](Twin& twin) {
    twin.add("a", widget_operator(twin.site, {"--bare"}));
    twin.await_work("a");
    auto& standby = twin.add("b", widget_operator(twin.site, {"--bare"}));
    twin.site.await_renewals(2);
    // The other replica takes over, and has to learn of the exit from the Lease.
    twin.pods.front().proxy().refuse();
    twin.await_work("b");
    EVENTUALLY(twin.pods.front().starts() == 2);
    twin.pods.front().proxy().heal();
    if (twin.has_keeper) EVENTUALLY(standby.keeper().decisions("Keeping") == 1);
    twin.site.await_renewals(2);
    twin.outage(past_expiry);
    twin.await_work();
  });
  CHECK(twins.stock.lost_processes == 2);
  CHECK(twins.kept.lost_processes == 1);
}

TEST_CASE("twin: an operator's own release is stored as client-go wrote it") {
  play_twins(quarter_timings, [](Twin& twin) {
    install_widgets(twin.site);
    auto& pod = twin.add("a", widget_operator(twin.site, {"--release"}));
    twin.await_work();
    twin.site.await_renewals(2);
    pod.terminate();
    EVENTUALLY(!alive(pod.pid()));
    const auto lease = twin.site.lease();
    MUST_HOLD(lease["spec"]["holderIdentity"].text().empty() &&
              lease["metadata"]["labels"]["app"].text() == "widgets" &&
              !contains(pod.log(), "Failed to release"));
    // The keeper's own release would have removed it.
    if (twin.has_keeper)
      MUST_HOLD(lease["metadata"]["annotations"]["leasekeeper.io/reported-by"].string() == "");
  });
}

TEST_CASE("twin: at Flux's timings, failover after a stall and the loss of a node is no later" *
          doctest::timeout(240)) {
  const auto twins = play_twins(flux_timings, [](Twin& twin) {
    install_widgets(twin.site, false);
    twin.add("a", widget_operator(twin.site));
    EVENTUALLY(twin.site.record().runs().size() == 1);
    twin.add("b", widget_operator(twin.site));
    twin.site.await_renewals(1);
    twin.outage(35s, &Proxy::stall);
    sleep_for(20s);
    EVENTUALLY(alive(twin.site.record().runs().back().pid()));
    twin.fail_over(twin.site.record().runs().back().start.replica == "a" ? twin.pods.front()
                                                                         : twin.pods.back());
  });
  CHECK(twins.kept.lost_processes == 0);
}

TEST_CASE("twin: at Flux's timings, an outage of 24 s brings no pause") {
  const auto twins = play_twins(flux_timings, [](Twin& twin) {
    install_widgets(twin.site, false);
    twin.add("a", widget_operator(twin.site));
    twin.site.await_renewals(3);
    sleep_for(3s);  // Shortly before the next renewal is the worst moment.
    twin.outage(24s);
    twin.site.await_renewals(2);
  });
  CHECK(twins.kept.frozen_processes == 0);
}

TEST_CASE("twin: an outage of 150 s brings no restart" * doctest::timeout(240)) {
  const auto twins = play_twins(default_timings, [](Twin& twin) {
    install_widgets(twin.site);
    twin.add("a", widget_operator(twin.site));
    twin.await_work();
    twin.outage(150s);
    twin.await_work();
  });
  CHECK(twins.kept.lost_processes == 0);
}

}  // namespace
}  // namespace leasekeeper::support
