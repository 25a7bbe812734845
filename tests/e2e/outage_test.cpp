#include "e2e/e2e.h"
#include "support/control_plane.h"

namespace leasekeeper::support {
namespace {

TEST_BOTH_FORMS("promise 2: an outage pauses the controller and the same process resumes") {
  Pair pair({.form = form});
  pair.cut_off_both();
  EVENTUALLY(stopped(pair.first.pid()));
  EVENTUALLY(pair.a.state() == "paused");
  CHECK_FALSE(pair.a.leads());
  CHECK_FALSE(pair.a.ready());
  CHECK(pair.a.get("/healthz").ok());
  THROUGHOUT(past_expiry, stopped(pair.first.pid()));
  CHECK(pair.a.get("/").json()["name"].string() == "");
  CHECK(pair.b.get("/").json()["name"].string() == "");
  pair.heal_both();
  pair.check_same_controller_carries_on();
  CHECK(pair.a.decisions("Paused") == 1);
  CHECK(pair.a.decisions("Resumed") == 1);
  CHECK(pair.a.metric("leasekeeper_pauses_total", "deadline") == 1);
}

TEST_CASE("promise 2: a standby that gets through first leaves the holder time to come back") {
  Pair pair;
  pair.cut_off_both();
  sleep_for(past_expiry);
  pair.b.proxy().heal();
  sleep_for(1500ms);
  pair.a.proxy().heal();
  pair.check_same_controller_carries_on();
}

TEST_CASE("promise 2: the controller outlasts a stopped etcd and a killed API server" *
          doctest::timeout(300)) {
  Fd turn = await_turn_to_start(shared_api());
  ControlPlane control_plane;
  turn = {};
  Pair pair({}, {}, control_plane.api());

  control_plane.etcd().signal(SIGSTOP);
  EVENTUALLY(stopped(pair.first.pid()));
  sleep_for(past_expiry);
  control_plane.etcd().signal(SIGCONT);
  pair.check_same_controller_carries_on();

  control_plane.api_server().signal(SIGKILL);
  EVENTUALLY(stopped(pair.first.pid()));
  turn = await_turn_to_start(shared_api());
  control_plane.start_api_server();
  control_plane.wait_until_ready();
  turn = {};
  pair.check_same_controller_carries_on();
}

TEST_BOTH_FORMS("promise 3: a deposed controller is killed unwoken and the next term starts a fresh one") {
  Pair pair({.form = form, .orders = {"fork=child", "fork=group", "fork=session", "fork=daemon"}},
            wide_margin);
  EVENTUALLY(pair.a.runs().at(0).pids.size() == 5);
  const auto tree = pair.a.runs().at(0).pids;
  pair.a.proxy().stall();
  pair.b.await_run(1);
  for (const pid_t pid : tree) CHECK(stopped(pid));

  pair.a.proxy().heal();
  for (const pid_t pid : tree) EVENTUALLY(!alive(pid));
  CHECK(pair.a.runs().at(0).count("SIGCONT") == 0);
  CHECK(pair.a.decisions("Deposed") == 1);

  pair.b.outermost().signal(SIGTERM);
  const Run third = pair.a.await_run(2);
  CHECK(third.start.reason == "elected");
  CHECK(std::stoi(third.start.term) == std::stoi(pair.first.start.term) + 2);
}

TEST_CASE("promise 3: a controller is deposed even if the other leader has come and gone") {
  Pair pair;
  pair.a.proxy().refuse();
  pair.b.await_run(1);
  pair.b.keeper().signal(SIGTERM);
  pair.b.keeper().wait();
  pair.a.proxy().heal();
  CHECK(pair.a.await_run(2).start.reason == "elected");
  CHECK_FALSE(alive(pair.first.pid()));
}

TEST_BOTH_FORMS("outage: SIGTERM kills a paused controller without waking it") {
  Pair pair({.form = form, .flags = {"--stop-timeout", "10m"}});
  pair.cut_off_both();
  EVENTUALLY(stopped(pair.first.pid()));
  pair.a.outermost().signal(SIGTERM);
  pair.a.outermost().wait();
  CHECK_FALSE(alive(pair.first.pid()));
  CHECK(pair.a.runs().at(0).events.size() == 1);  // its start
}

TEST_CASE("outage: a controller that is shutting down does not outrun the Lease") {
  Pair pair({.flags = {"--stop-timeout", "10m"}, .orders = {"stop-delay=1h"}});
  pair.a.keeper().signal(SIGTERM);
  EVENTUALLY(pair.a.runs().at(0).count("SIGTERM") == 1);
  pair.a.proxy().stall();
  pair.b.await_run(1);
  pair.a.keeper().wait();
  CHECK_FALSE(alive(pair.first.pid()));
}

TEST_CASE("outage: --on-deadline stop sends the stop signal and kills before the Lease expires") {
  Pair pair({.flags = {"--on-deadline", "stop", "--stop-signal", "INT"}, .orders = {"stop-delay=1h"}},
            wide_margin);
  pair.a.proxy().stall();
  pair.b.await_run(1);
  CHECK_FALSE(alive(pair.first.pid()));
  CHECK(pair.a.runs().at(0).count("SIGINT") == 1);
}

TEST_CASE("outage: past --max-outage a paused controller is killed and a fresh one starts afterwards") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--max-outage", "6s"}});
  const Run first = a.await_run(1);
  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  EVENTUALLY(!alive(first.pid()));
  CHECK(a.runs().at(0).count("SIGCONT") == 0);
  a.proxy().heal();
  CHECK(a.await_run(2).start.reason == "outage");
  EVENTUALLY(a.metric("leasekeeper_restarts_total", "outage") == 1);
}

TEST_CASE("outage: --max-outage 0 never kills a paused controller") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--max-outage", "0"}});
  const Run first = a.await_run(1);
  a.proxy().refuse();
  EVENTUALLY(stopped(first.pid()));
  THROUGHOUT(past_expiry, stopped(first.pid()));
  a.proxy().heal();
  a.await_work();
  CHECK(a.runs().size() == 1);
}

TEST_CASE("outage: the pause signal comes before the pause and the resume signal after it") {
  Pair pair({.flags = {"--pause-signal", "USR1", "--resume-signal", "USR2"}}, wide_margin);
  pair.cut_off_both();
  EVENTUALLY(stopped(pair.first.pid()));
  CHECK(pair.a.runs().at(0).count("SIGUSR1") == 1);
  CHECK(pair.a.runs().at(0).count("SIGUSR2") == 0);
  pair.heal_both();
  EVENTUALLY(pair.a.runs().at(0).count("SIGUSR2") == 1);
  pair.check_same_controller_carries_on();
}

}  // namespace
}  // namespace leasekeeper::support
