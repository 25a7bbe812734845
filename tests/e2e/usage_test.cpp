// Mistakes that end `run` at once. Each message names the cause.
#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

void check_refused(const Words& arguments, const Words& mentioned, const Environment& environment = {}) {
  const auto result = run(Words{built("leasekeeper"), "run"} + arguments, environment);
  INFO(result.errors);
  CHECK(result.status == 2);
  CHECK(result.output == "");
  for (const auto& word : mentioned) CHECK_MESSAGE(contains(result.errors, word), word);
}

void check_flags_refused(const Words& flags, const Words& mentioned) {
  check_refused(Words{"--lease", "controller"} + flags + Words{"--", "true"}, mentioned);
}

void check_value_refused(const std::string& flag, const std::string& value) {
  check_flags_refused({flag + "=" + value}, {flag, value});
}

TEST_CASE("usage: unsafe timings are refused") {
  check_flags_refused({"--lease-duration", "10s", "--renew-deadline", "12s"},
                      {"--lease-duration", "10s", "--renew-deadline", "12s"});
  check_flags_refused({"--lease-duration", "11s"}, {"--lease-duration", "11s", "--renew-deadline"});
  check_flags_refused({"--retry-period", "9s"}, {"--retry-period", "9s", "--renew-deadline"});
  check_value_refused("--max-lease-duration", "5s");
  check_value_refused("--retry-period", "0s");
}

TEST_CASE("usage: a malformed value is named with its flag") {
  check_value_refused("--lease-duration", "fifteen");
  check_value_refused("--stop-timeout", "-1s");
  check_value_refused("--mode", "sometimes");
  check_value_refused("--restart", "maybe");
  check_value_refused("--stop-signal", "NOPE");
  check_value_refused("--max-restarts", "many");
  check_value_refused("--listen", "localhost:port");
  check_value_refused("--log-level", "loud");
  check_value_refused("--restart-on-log", "(unclosed");
  check_value_refused("--health-url", "localhost/healthz");
  check_value_refused("--ready-url", "ftp://127.0.0.1/");
  check_value_refused("--metrics-url", "http://");
  check_value_refused("--watch-lease", "a/b/c");
  check_value_refused("--before-start", "'unclosed");
  check_refused({"--lease", "Not/A/Name", "--", "true"}, {"--lease", "Not/A/Name"});
  check_refused({"--lease", "controller", "--", "true"}, {"soon"}, {{"LEASEKEEPER_MAX_OUTAGE", "soon"}});
}

TEST_CASE("usage: the Lease and exactly one form are required") {
  check_refused({"--", "true"}, {"--lease"});
  check_refused({"--lease", "controller"}, {"--share", "--attach"});
  check_flags_refused({"--share", "/nowhere"}, {"--share"});
  check_flags_refused({"--no-such-flag"}, {"no-such-flag"});
}

TEST_CASE("usage: attach refuses what it cannot do and names the sidecar form") {
  const Words attach = {"--lease", "controller", "--attach", "no-such-controller"};
  check_refused(attach, {"--attach", "--share"});
  check_refused(attach + Words{"--mode", "always-on", "--restart-on-log", "x"},
                {"--restart-on-log", "--share"});
}

TEST_CASE("usage: the timings in common use are accepted") {
  for (const Timings timings : {Timings{35s, 30s, 5s}, {137s, 107s, 26s}, {4s, 2s, 500ms}, default_timings}) {
    ExclusiveSite site({.timings = timings});
    const Replica a(site, "a");
    a.await_run(1);
    CHECK(site.lease()["spec"]["leaseDurationSeconds"].integer() == timings.lease_duration / 1s);
  }
}

TEST_CASE("usage: a malformed kubeconfig is named") {
  ExclusiveSite site;
  Replica a(site, "a", {.start = false});
  write_file(a.kubeconfig(), "clusters: [unclosed");
  a.start_keeper();
  CHECK(a.keeper().wait() != 0);
  CHECK(contains(a.log(), a.kubeconfig()));
}

TEST_BOTH_FORMS("usage: a command that cannot be run is named") {
  ExclusiveSite site;
  const auto not_executable = write_file(site.directory() + "/not-executable", "text");
  for (const auto& command : Words{"no-such-program", not_executable}) {
    Replica a(site, "a", {.form = form, .command = {command}});
    CHECK(a.outermost().wait() != 0);
    CHECK(a.outermost().logged(command));
    CHECK(site.holder() == "");
  }
}

TEST_CASE("usage: an HTTP port that is taken is named") {
  ExclusiveSite site;
  const int port = reserve_port();
  const Fd taken = listen_on(port);
  Replica a(site, "a", {.flags = {"--listen", address(port)}});
  CHECK(a.keeper().wait() != 0);
  CHECK(contains(a.log(), address(port)));
  CHECK(a.runs().empty());
}

}  // namespace
}  // namespace leasekeeper::support
