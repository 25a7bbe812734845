#include <sys/stat.h>
#include <unistd.h>

#include "e2e/e2e.h"
#include "process/channel.h"

namespace leasekeeper::support {
namespace {

const doctest::skip unless_root(::geteuid() != 0);

// Somebody else's shim, at the replica's socket.
Launch stranger(Site& site, const Replica& replica, std::optional<uid_t> user = {}) {
  Words command = test_controller(site);
  command[0] = copy_program(command[0], site.directory());
  return {.command = Words{replica.share() + "/leasekeeper", "shim", "--"} + command,
          .log = site.directory() + "/stranger.log",
          .environment = {{"POD_NAME", "stranger"}},
          .user = user};
}

TEST_CASE("sidecar: a keeper neither campaigns nor is ready until its shim answers") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .start = false});
  a.start_keeper();
  CHECK(contents(a.share() + "/leasekeeper") == contents(built("leasekeeper")));
  CHECK(a.state() == "absent");
  THROUGHOUT(2s, site.holder().empty() && !a.ready());
  a.start_container();
  a.await_work();
  EVENTUALLY(a.ready());
}

TEST_CASE("sidecar: a shim that starts first waits for its keeper") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .start = false});
  a.start_container();
  THROUGHOUT(2s, a.runs().empty() && a.container().running());
  a.start_keeper();
  const Run first = a.await_run(1);
  CHECK(first.start.holder == site.holder());
}

TEST_CASE("sidecar: SIGTERM ends a shim that has no keeper") {
  ExclusiveSite site({.timings = default_timings});
  Replica a(site, "a", {.form = Form::sidecar});
  a.await_run(1);
  a.keeper().signal(SIGKILL);
  a.keeper().wait();
  a.container().signal(SIGTERM);
  CHECK(a.container().wait() == 0);
  CHECK(a.runs().at(0).count("SIGTERM") == 1);
}

TEST_CASE("sidecar: a container that starts again gets a fresh controller") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar});
  a.await_run(1);
  std::size_t started = 1;
  for (const int signal : {SIGKILL, SIGTERM}) {
    a.container().signal(signal);
    a.container().wait();
    EVENTUALLY(a.state() == "absent");
    a.start_container();
    const Run next = a.await_run(++started);
    CHECK(next.start.holder == site.holder());
  }
}

TEST_CASE("sidecar: the keeper and the shim need no common user" * unless_root) {
  Pair pair({.form = Form::sidecar, .keeper_user = 61001, .container_user = 61002});
  pair.a.proxy().refuse();
  pair.b.await_run(1);
  pair.a.proxy().heal();
  EVENTUALLY(!alive(pair.first.pid()));
}

TEST_CASE("sidecar: a shim that may not signal its controller says so and exits" * unless_root) {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .flags = {"--stop-timeout", "1s"}, .start = false});
  a.start_keeper();
  Process container(
      {.command = {"unshare", "--pid", "--mount-proc", "--kill-child", "setpriv", "--bounding-set=-kill",
                   "--inh-caps=-kill", a.share() + "/leasekeeper", "shim", "--", "setpriv", "--reuid=61002",
                   "sh", "-c", "echo changed; exec sleep 60"},
       .log = site.directory() + "/container.log"});
  EVENTUALLY(container.logged("changed"));
  a.keeper().signal(SIGTERM);
  CHECK(container.wait() == 1);
  CHECK(container.logged("CAP_KILL"));
}

TEST_CASE("sidecar: a controller that /proc hides from the shim is paused, resumed and killed" *
          unless_root) {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .start = false});
  a.start_keeper();
  Launch launch = stranger(site, a);
  ::chmod(launch.command.at(3).c_str(),
          0711);  // A program that its user cannot read is hidden from that user.
  launch.command = Words{"unshare",
                         "--mount",
                         "sh",
                         "-c",
                         R"(mount -t proc -o hidepid=2 proc /proc && exec "$@")",
                         "sh",
                         "setpriv",
                         "--reuid=61002",
                         "--regid=61002",
                         "--clear-groups"} +
                   launch.command;
  launch.command.insert(launch.command.end() - 2, {"sh", "-c", R"("$@"; true)", "sh"});  // a visible parent
  launch.environment = {{"POD_NAME", "a"}};
  Process container(launch);
  const pid_t pid = a.await_run(1).pid();
  a.proxy().refuse();
  EVENTUALLY(stopped(pid));
  a.proxy().heal();
  a.await_work();
  container.signal(SIGTERM);
  container.wait();
  CHECK_FALSE(alive(pid));
}

TEST_CASE("strangers: a second shim gets no permit and does not disturb the first") {
  Pair pair({.form = Form::sidecar});
  Process second(stranger(pair.site, pair.a));
  THROUGHOUT(3s, pair.site.record().runs("stranger").empty());
  second.signal(SIGTERM);
  second.wait();
  pair.check_same_controller_carries_on();
  CHECK(pair.a.runs().at(0).events.size() == 1);  // its start, and no signal
}

TEST_CASE("strangers: a silent connection does not keep the shim out") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .start = false});
  a.start_keeper();
  const Fd silent = process::connect_in(a.share());
  REQUIRE(silent);
  a.start_container();
  a.await_work();
}

TEST_CASE("strangers: after the first shim only its user is accepted" * unless_root) {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .keeper_user = 61001, .container_user = 61002});
  a.await_run(1);
  a.container().signal(SIGKILL);
  EVENTUALLY(a.state() == "absent");
  const Process other_user(stranger(site, a, 61003));
  THROUGHOUT(past_expiry, site.record().runs("stranger").empty() && a.state() == "absent");
  a.start_container();
  a.await_run(2);
}

TEST_CASE("strangers: the shared folder and the shim hold no credential") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .flags = {"--log-level", "debug"}});
  const auto process = "/proc/" + std::to_string(a.await_run(1).pid());
  for (const auto& path : files_under(a.share()) + Words{process + "/environ", process + "/cmdline"}) {
    CHECK_FALSE(contains(contents(path), site.token()));
  }
  CHECK_FALSE(a.container().logged(site.token()));
  CHECK_FALSE(a.keeper().logged(site.token()));
}

TEST_CASE("strangers: after its first keeper a shim takes permits from no other user" * unless_root) {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .keeper_user = 61001, .container_user = 61002});
  const Run first = a.await_run(1);
  a.keeper().signal(SIGKILL);
  EVENTUALLY(stopped(first.pid()));
  {
    const Process impostor(
        {.command = {a.directory() + "/leasekeeper", "run", "--mode", "always-on", "--lease", "other",
                     "--kubeconfig", a.kubeconfig(), "--listen", "127.0.0.1:0", "--share", a.share()},
         .log = site.directory() + "/impostor.log",
         .user = 61003});
    EVENTUALLY(a.container().logged("refused a keeper of UID 61003"));
    CHECK(stopped(first.pid()));
  }
  a.start_keeper();
  a.await_work();
  CHECK(a.runs().size() == 1);
}

TEST_CASE("sidecar: the stop signal is as final as SIGTERM") {
  ExclusiveSite site;
  Replica a(site, "a",
            {.form = Form::sidecar, .flags = {"--stop-signal", "PWR"}, .command = {"sleep", "600"}});
  EVENTUALLY(a.state() == "running");
  a.container().signal(SIGPWR);
  CHECK(a.container().wait() == 0);
  EVENTUALLY(site.holder().empty());
}

TEST_CASE("sidecar: the shim logs in the keeper's format") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar, .flags = {"--log-format", "json"}});
  a.await_run(1);
  a.keeper().signal(SIGKILL);
  EVENTUALLY(contains(Json::parse(a.container().log())["msg"].text(), "lost its keeper"));
}

}  // namespace
}  // namespace leasekeeper::support
