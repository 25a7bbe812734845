// Starting the controller, its exits, its signals and its output.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

TEST_BOTH_FORMS("exit: a controller that crashes is restarted in the same term") {
  Pair pair({.form = form});
  pair.a.tell("exit=1");
  const Run second = pair.a.await_run(2);
  CHECK(second.start.reason == "crashed");
  CHECK(second.start.term == pair.first.start.term);
  EVENTUALLY(pair.a.controller_pid() == second.pid());
  CHECK(pair.a.status()["controller"]["restarts"].integer() == 1);
  CHECK(pair.a.metric("leasekeeper_restarts_total", "crashed") == 1);
}

TEST_BOTH_FORMS("exit: --restart never releases the Lease and passes the status on") {
  ExclusiveSite site({.timings = {137s, 107s, 26s}});
  Replica a(site, "a", {.form = form, .flags = {"--restart", "never"}});
  a.await_run(1);
  a.tell("exit=9");
  CHECK(a.outermost().wait() == 9);
  EVENTUALLY(site.holder().empty());
}

TEST_CASE("exit: death by a signal is passed on as 128 and its number") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--restart", "never"}});
  ::kill(a.await_run(1).pid(), SIGKILL);
  CHECK(a.keeper().wait() == 137);
}

TEST_CASE("exit: --restart on-failure restarts until the controller succeeds") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--restart", "on-failure"}});
  a.await_run(1);
  a.tell("exit=1");
  a.await_run(2);
  a.tell("exit=0");
  CHECK(a.keeper().wait() == 0);
  CHECK(a.runs().size() == 2);
  CHECK(site.holder() == "");
}

TEST_CASE("exit: past --max-restarts a lone replica yields and then tries again") {
  ExclusiveSite site;
  Replica a(site, "a", {.flags = {"--max-restarts", "1"}, .orders = {"exit=1"}});
  EVENTUALLY(a.decisions("Yielded") == 1);
  CHECK(a.runs().size() == 2);
  EVENTUALLY(site.holder().empty());
  const Run third = a.await_run(3);
  CHECK(third.start.time - a.runs().at(1).last >= 2 * site.timings().lease_duration);
}

TEST_BOTH_FORMS("signals: others than SIGTERM are forwarded to the controller") {
  ExclusiveSite site;
  Replica a(site, "a", {.form = form});
  a.await_run(1);
  for (const int signal : {SIGHUP, SIGUSR1, SIGUSR2}) a.outermost().signal(signal);
  for (const auto* name : {"SIGHUP", "SIGUSR1", "SIGUSR2"}) EVENTUALLY(a.runs().at(0).count(name) == 1);
  a.await_work();
  CHECK(a.runs().size() == 1);
}

TEST_CASE("signals: the controller starts with none blocked or ignored and no stray descriptor") {
  ExclusiveSite site;
  Replica a(site, "a", {.command = {"sleep", "600"}});
  EVENTUALLY(a.state() == "running");
  const auto process = "/proc/" + std::to_string(a.await_controller());
  CHECK(contains(contents(process + "/status"), "SigBlk:\t0000000000000000\nSigIgn:\t0000000000000000"));
  EVENTUALLY(must_run({"ls", process + "/fd"}) == "0\n1\n2\n");
}

TEST_CASE("signals: orphans are reaped") {
  ExclusiveSite site;
  Replica a(site, "a", {.orders = {"fork=daemon"}});
  a.await_run(1);
  EVENTUALLY(a.runs().at(0).pids.size() == 2);
  const pid_t orphan = a.runs().at(0).pids.back();
  ::kill(orphan, SIGKILL);
  EVENTUALLY(!exists("/proc/" + std::to_string(orphan)));
  a.await_work();
  CHECK(a.runs().size() == 1);
}

TEST_CASE("before-start: it runs under the Lease before each start with its words kept") {
  ExclusiveSite site;
  const auto trace = site.directory() + "/two words $HOME";
  const Replica a(
      site, "a",
      {.flags = {"--before-start", R"(sh -c 'sleep 1; echo $LEASEKEEPER_HOLDER >> "$0"' ')" + trace + "'"}});
  const auto holder = a.await_run(1).start.holder;
  CHECK(lines(contents(trace)) == Words{holder});
  a.tell("exit=1");
  a.await_run(2);
  CHECK(lines(contents(trace)) == Words{holder, holder});
}

TEST_CASE("before-start: failing counts as a failed start") {
  ExclusiveSite site;
  const Replica a(site, "a", {.flags = {"--before-start", "false", "--max-restarts", "1"}});
  EVENTUALLY(a.decisions("Yielded") == 1);
  CHECK(a.runs().empty());
}

TEST_CASE("before-start: it is held to the permit like the controller") {
  ExclusiveSite site;
  const Words endless = test_controller(site);
  Replica a(site, "a", {.flags = {"--before-start", "'" + endless[0] + "' '" + endless[1] + "'"}});
  const Run hook = a.await_run(1);
  EVENTUALLY(a.state() == "starting");
  CHECK_FALSE(a.ready());
  a.proxy().refuse();
  const Replica b(site, "b");
  b.await_run(1);
  a.proxy().heal();
  EVENTUALLY(!alive(hook.pid()));
  CHECK(a.runs().size() == 1);
}

void check_output_passes(Form form, const Words& flags) {
  ExclusiveSite site;
  std::mt19937 random(1);
  std::string bytes(2'000'000, '\0');
  for (char& byte : bytes) byte = static_cast<char>(random());
  bytes += std::string(8'000'000, 'x') + "\r\nno end of line";
  const auto output = site.directory() + "/output";
  Replica a(site, "a",
            {.form = form,
             .flags = flags + Words{"--restart", "never"},
             .command = {"sh", "-c", R"(cat "$0"; echo 'to standard error' >&2)",
                         write_file(site.directory() + "/bytes", bytes)},
             .controller_output = output});
  CHECK(a.outermost().wait() == 0);
  CHECK(bool(contents(output) == bytes));
  CHECK(a.outermost().logged("to standard error\n"));
}

TEST_BOTH_FORMS("output: binary output arrives whole and in order") { check_output_passes(form, {}); }

TEST_BOTH_FORMS("output: binary output arrives whole and in order while it is searched") {
  check_output_passes(form, {"--restart-on-log", "this never appears"});
}

TEST_CASE("output: a line with no end costs bounded memory and hides no later match") {
  ExclusiveSite site;
  Replica a(
      site, "a",
      {.flags = {"--restart-on-log", "gave up"},
       .command = Words{"sh", "-c", R"(head -c 200000000 /dev/zero; printf '\n'; exec "$@" 2>&1)", "sh"} +
                  test_controller(site, {"after=1s:say=gave up"}),
       .controller_output = "/dev/null"});
  CHECK(a.await_run(2).start.reason == "stuck");
  CHECK(peak_memory_kib(a.shim_pid()) < 50'000);
  CHECK(a.decisions("Paused") == 0);
}

TEST_CASE("output: another writer to a full standard error never lands inside a line") {
  ExclusiveSite site;
  const auto pipe = site.directory() + "/pipe";
  checked(::mkfifo(pipe.c_str(), 0600), pipe);
  const Fd reader(checked(::open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), pipe));
  const Fd other(checked(::open(pipe.c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC), pipe));
  const std::string line(100, 'x');
  constexpr int count = 10'000;
  Replica a(site, "a",
            {.flags = {"--restart", "never"},
             .command = {"sh", "-c", R"(for i in $(seq "$1"); do echo "$0"; done >&2)", line,
                         std::to_string(count)},
             .keeper_errors = pipe});

  // The test writes as the keeper's log does, wherever its own read has just made room.
  std::string received;
  std::array<char, 16384> buffer{};
  const auto read_some = [&] {
    const auto size = ::read(reader.get(), buffer.data(), buffer.size());
    received.append(buffer.data(), std::max(size, 0L));
    return size > 0;
  };
  eventually("the keeper exits", [&] {
    read_some();
    [[maybe_unused]] const auto written = ::write(other.get(), "other\n", 6);
    return !a.keeper().running();
  });
  while (read_some()) continue;
  const auto all = lines(received);
  CHECK(std::count(all.begin(), all.end(), "other") > 0);
  CHECK(std::count(all.begin(), all.end(), line) == count);
}

TEST_CASE("output: a slow reader gets the last of it and does not hold up the release") {
  ExclusiveSite site;
  const auto pipe = site.directory() + "/pipe";
  checked(::mkfifo(pipe.c_str(), 0600), pipe);
  const Fd reader(checked(::open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), pipe));
  constexpr long size = 300'000;
  Replica a(site, "a",
            {.flags = {"--restart", "never"},
             .command = {"head", "-c", std::to_string(size), "/dev/zero"},
             .controller_output = pipe});
  EVENTUALLY(contains(a.log(), "Released"));

  long received = 0;
  std::array<char, 8192> buffer{};
  for (long count = 0; (count = ::read(reader.get(), buffer.data(), buffer.size())) != 0; sleep_for(250ms)) {
    received += std::max(count, 0L);
  }
  CHECK(received == size);
  CHECK(a.keeper().wait() == 0);
}

}  // namespace
}  // namespace leasekeeper::support
