// Promises 1 and 6 when leasekeeper's own processes fail.
#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

// Outside a container, only the controller's own process group is promised to die with the shim.
const Words with_child = {"stop-delay=1h", "fork=child"};
const Words with_whole_tree = with_child + Words{"fork=group", "fork=session", "fork=daemon"};

// The site then checks that nothing of a's ran after b's controller started.
void check_takeover_after(Form form, const Words& orders, int keeper_signal, int shim_signal) {
  Pair pair({.form = form, .orders = orders}, wide_margin);
  EVENTUALLY(pair.a.runs().at(0).pids.size() == orders.size());
  const pid_t shim = pair.a.shim_pid();
  ::kill(shim, shim_signal);
  pair.a.keeper().signal(keeper_signal);
  pair.b.await_run(1);
  for (const pid_t pid : pair.a.await_run(1).pids) CHECK((stopped(pid) || !alive(pid)));

  if (stopped(shim)) ::kill(shim, SIGCONT);
  pair.a.keeper().signal(SIGCONT);
  pair.site.await_renewals(4);
  CHECK(pair.site.holder() == pair.b.identity());
  CHECK(pair.a.runs().size() == 1);
}

TEST_BOTH_FORMS("promise 1: the keeper is killed") {
  check_takeover_after(form, with_whole_tree, SIGKILL, 0);
}
TEST_BOTH_FORMS("promise 1: the keeper is stopped") {
  check_takeover_after(form, with_whole_tree, SIGSTOP, 0);
}
TEST_BOTH_FORMS("promise 1: the shim is killed") { check_takeover_after(form, with_child, 0, SIGKILL); }
TEST_BOTH_FORMS("promise 1: the shim is stopped") { check_takeover_after(form, with_child, 0, SIGSTOP); }
TEST_BOTH_FORMS("promise 1: both are killed") { check_takeover_after(form, with_child, SIGKILL, SIGKILL); }
TEST_BOTH_FORMS("promise 1: both are stopped") { check_takeover_after(form, with_child, SIGSTOP, SIGSTOP); }

TEST_CASE("promise 1: a wrapper kills what its killed shim left in other process groups") {
  check_takeover_after(Form::wrapper, with_whole_tree, 0, SIGKILL);
}

TEST_BOTH_FORMS("promise 1: a paused controller does not wake when its shim is killed") {
  Pair pair({.form = form, .orders = with_child});
  EVENTUALLY(pair.a.runs().at(0).pids.size() == 2);
  pair.a.proxy().stall();
  pair.b.await_run(1);
  ::kill(pair.a.shim_pid(), SIGKILL);
  for (const pid_t pid : pair.a.await_run(1).pids) EVENTUALLY(!alive(pid));
}

TEST_BOTH_FORMS("promise 1: a controller that ignores SIGTERM and forks is killed before the release") {
  Pair pair({.form = form, .flags = {"--stop-timeout", "1s"}, .orders = with_whole_tree});
  EVENTUALLY(pair.a.runs().at(0).pids.size() == 5);
  const Time asked = now();
  pair.a.outermost().signal(SIGTERM);
  CHECK(pair.b.await_run(1).start.time >= asked + 1s);
  for (const pid_t pid : pair.a.await_run(1).pids) CHECK_FALSE(alive(pid));
}

TEST_CASE("promise 1: what a crashed controller forked is gone before the next one starts") {
  Pair pair({.orders = with_whole_tree});
  EVENTUALLY(pair.a.runs().at(0).pids.size() == 5);
  pair.a.tell("exit=1");
  pair.a.await_run(2);
  for (const pid_t pid : pair.a.await_run(1).pids) CHECK_FALSE(alive(pid));
}

TEST_CASE("promise 1: a grandchild that somebody continues during a pause is stopped again") {
  ExclusiveSite site;
  Replica a(site, "a", {.orders = with_child});
  EVENTUALLY(a.await_run(1).pids.size() == 2);
  const pid_t child = a.await_run(1).pids.back();
  a.proxy().refuse();
  EVENTUALLY(a.state() == "paused");
  THROUGHOUT(1s, a.state() == "paused");
  ::kill(child, SIGCONT);
  EVENTUALLY(stopped(child));
}

TEST_CASE("promise 3: a shim that is replaced while the keeper is stopped gets no order of the old term") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar});
  const Run first = a.await_run(1);
  a.keeper().signal(SIGSTOP);
  a.container().signal(SIGTERM);
  a.container().wait();
  a.start_container();
  THROUGHOUT(2 * site.timings().retry_period, a.runs().size() == 1);
  a.keeper().signal(SIGCONT);
  CHECK(a.await_run(2).start.term != first.start.term);
}

TEST_CASE("promise 6: a keeper that comes back within the permit costs the controller nothing") {
  Pair pair({.form = Form::sidecar}, {.timings = {15s, 10s, 1s}});
  pair.a.start_keeper();
  pair.check_same_controller_carries_on();
  CHECK(pair.a.identity() == pair.first.start.holder);
  CHECK(pair.a.controller_pid() == pair.first.pid());
  CHECK(pair.a.runs().at(0).events.size() == 1);  // its start, and no SIGCONT
}

TEST_CASE("promise 6: a keeper that comes back late resumes the controller if nobody else led") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = Form::sidecar});
  const Run first = a.await_run(1);
  a.keeper().signal(SIGKILL);
  EVENTUALLY(stopped(first.pid()));
  a.start_keeper();
  a.await_work();
  CHECK(a.runs().size() == 1);
  CHECK(std::to_string(site.term()) == first.start.term);
}

TEST_CASE("promise 3: a keeper that comes back after another led kills the controller unwoken") {
  Pair pair({.form = Form::sidecar});
  pair.a.keeper().signal(SIGKILL);
  pair.b.await_run(1);
  pair.a.start_keeper();
  EVENTUALLY(!alive(pair.first.pid()));
  CHECK(pair.a.runs().at(0).count("SIGCONT") == 0);
}

}  // namespace
}  // namespace leasekeeper::support
