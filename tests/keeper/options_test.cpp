// From the flags of `leasekeeper run` to the keeper's options.
#include <doctest/doctest.h>

#include <cstdlib>

#include "cli/run_options.h"

namespace leasekeeper::cli {
namespace {

using Words = std::vector<std::string>;

keeper::Options read(Words words) {
  words.insert(words.begin(), {"--lease", "name"});
  return read_run_options(Arguments(run_flags(), words, Arguments::Variables::ignore));
}

// The last word is the flag at fault, and its value.
void check_refused(const Words& words) {
  const auto flag = words.back().substr(0, words.back().find('='));
  CHECK_THROWS_WITH_AS(read(words), doctest::Contains(flag.c_str()), UsageError);
}

TEST_CASE("run options: the defaults are the documented ones") {
  const auto options = read({"--", "manager", "--lease", "its own"});
  const auto& settings = options.settings;
  CHECK(options.settings.lease == "name");
  CHECK(options.command == Words{"manager", "--lease", "its own"});
  CHECK(options.listen.host == "");
  CHECK(options.listen.port == 4040);
  CHECK(settings.form == Form::wrapper);
  CHECK(settings.guard.mode == Mode::exclusive);
  CHECK(settings.timings.lease_duration == 15s);
  CHECK(settings.timings.renew_deadline == 10s);
  CHECK(settings.timings.retry_period == 2s);
  CHECK(settings.timings.max_lease_duration == 1min);
  CHECK(settings.guard.on_deadline == OnDeadline::pause);
  CHECK(settings.guard.restart == RestartPolicy::always);
  CHECK(settings.guard.stop_signal == SIGTERM);
  CHECK(settings.guard.stop_timeout == 20s);
  CHECK(settings.guard.max_outage == 2min);
  CHECK(settings.checks.start_timeout == 1min);
  CHECK(settings.checks.max_reconcile_time == 10min);
  CHECK(settings.max_restarts == 5);
  CHECK(settings.slow_latency == 1s);
  CHECK(settings.probe_interval == 10s);
  CHECK(settings.drain(false) == 0s);
  CHECK(read({"--mode=always-on"}).settings.drain(true) == 5s);
  CHECK(read({"--lease-duration=30s"}).settings.timings.max_lease_duration == 2min);
}

TEST_CASE("run options: a flag beats its variable and a list has one value a line") {
  const std::map<std::string, std::string> variables{{"LEASEKEEPER_LEASE", "name"},
                                                     {"LEASEKEEPER_MAX_RESTARTS", "1"},
                                                     {"LEASEKEEPER_LABEL_POD", "true"},
                                                     {"LEASEKEEPER_EVICT_WHEN_STUCK", "false"},
                                                     {"LEASEKEEPER_RESTART_ON_LOG", "a,b\nc d\n"}};
  for (const auto& [name, value] : variables) ::setenv(name.c_str(), value.c_str(), 1);
  const Arguments arguments(run_flags(), {"--max-restarts", "2"});
  for (const auto& [name, value] : variables) ::unsetenv(name.c_str());

  const auto options = read_run_options(arguments);
  CHECK(options.settings.max_restarts == 2);
  CHECK(options.settings.label_pod);
  CHECK_FALSE(options.settings.evict_when_stuck);
  CHECK(options.log_patterns == Words{"a,b", "c d"});
}

TEST_CASE("run options: timings are refused exactly where they stop being safe") {
  CHECK_NOTHROW(read({"--lease-duration=11.2s"}));
  check_refused({"--lease-duration=11.199s"});
  CHECK_NOTHROW(read({"--retry-period=5s", "--renew-deadline=6.001s"}));
  check_refused({"--retry-period=5s", "--renew-deadline=6s"});
  CHECK_NOTHROW(read({"--max-lease-duration=15s"}));
  check_refused({"--max-lease-duration=14s"});
  check_refused({"--probe-interval=0"});
}

TEST_CASE("run options: signals go by name or number") {
  for (const auto* signal : {"USR1", "SIGUSR1", "sigusr1", "10"}) {
    CHECK(read({"--pause-signal", signal}).settings.guard.pause_signal == SIGUSR1);
  }
  CHECK(read({"--stop-signal=KILL"}).settings.guard.stop_signal == SIGKILL);
  for (const auto* flag : {"--stop-signal=", "--stop-signal=0", "--stop-signal=SIG", "--stop-signal=999",
                           "--stop-signal=STOP", "--pause-signal=KILL"}) {
    check_refused({flag});
  }
}

TEST_CASE("run options: --before-start is quoted as for a shell and nothing is expanded") {
  const auto words = [](const std::string& text) { return read({"--before-start", text}).before_start; };
  CHECK(words(" rm\t-f  $HOME/* \r\n") == Words{"rm", "-f", "$HOME/*"});
  CHECK(words(R"(a'b c'"d e" '' f\ g)") == Words{"ab cd e", "", "f g"});
  CHECK(words(R"(sh -c 'a | b \' "\" \\ \n;")") == Words{"sh", "-c", "a | b \\", R"(" \ \n;)"});
  CHECK(words("a \\\n  b") == Words{"a", "b"});
  for (const auto* text : {"a && b", "a > b", "a; b", "'a", "\"a"})
    check_refused({"--before-start=" + std::string(text)});
  check_refused({"--before-start=" + std::string(9000, 'a')});
}

TEST_CASE("run options: addresses and Lease names") {
  const auto address = [](const std::string& text) {
    const auto listen = read({"--listen", text}).listen;
    return listen.host + " " + std::to_string(listen.port);
  };
  CHECK(address(":0") == " 0");
  CHECK(address("localhost:80") == "127.0.0.1 80");
  CHECK(address("[::1]:65535") == "::1 65535");
  for (const std::string text :
       {"", "4040", ":", ":65536", ":-1", "::1:80", "[127.0.0.1]:80", "example.com:80"}) {
    check_refused({"--listen=" + text});
  }

  const auto watched = read({"--watch-lease", "other/name"}).watch_lease;
  CHECK(watched.namespace_name == "other");
  CHECK(watched.name == "name");
  for (const std::string text : {"name", "/own", "ns/", "Own"}) check_refused({"--watch-lease=" + text});
}

TEST_CASE("run options: flags that contradict each other or the Lease's format are refused") {
  for (const auto* flag :
       {"--pause-on-pressure", "--pause-signal=USR1", "--resume-signal=USR2", "--on-deadline=stop"}) {
    check_refused({"--mode=always-on", flag});
  }
  check_refused({"--mode=always-on", "--lease=" + std::string(250, 'a')});
  for (const auto* flag :
       {"--before-start=true", "--restart=never", "--attach=/bin/manager", "--share=/run"}) {
    check_refused({"--mode=always-on", "--attach=manager", flag});
  }
  for (const std::string& identity : Words{"a\nb", "a\u009b2J", "\xff", std::string(513, 'a')})
    check_refused({"--identity=" + identity});
  check_refused(Words(33, "--restart-on-log=x"));
}

}  // namespace
}  // namespace leasekeeper::cli
