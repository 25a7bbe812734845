// The parts of the commands that need no API server.
#include <doctest/doctest.h>

#include "base/string_tools.h"
#include "cli/doctor/checks.h"
#include "cli/run_options.h"
#include "cli/status_text.h"
#include "cli/terminal.h"
#include "kube/fixtures.h"
#include "support/files.h"

namespace leasekeeper::cli {
namespace {

using doctor::Grade;
using support::contains;
using Words = std::vector<std::string>;

const Flags flags{{"namespace", "NS", "default", "", 'n'},
                  {"output", "table|json", "table", ""},
                  {"watch", "", "", ""},
                  {.name = "pattern", .value_name = "REGEX", .repeatable = true}};

TEST_CASE_FIXTURE(kube::Sandbox, "flags: a flag beats its variable, and that beats the default") {
  set("LEASEKEEPER_NAMESPACE", "");
  CHECK(Arguments(flags, {}).text("namespace") == "default");
  set("LEASEKEEPER_NAMESPACE", "variable");
  CHECK(Arguments(flags, {}).text("namespace") == "variable");
  for (const auto& words :
       {Words{"-n", "x-y"}, {"-nx-y"}, {"-n=x-y"}, {"--namespace=x-y"}, {"--namespace", "x-y"}}) {
    CAPTURE(words.front());
    CHECK(Arguments(flags, words).text("namespace") == "x-y");
  }
  set("LEASEKEEPER_PATTERN", "a,b\nc");
  CHECK(Arguments(flags, {}).list("pattern") == Words{"a,b", "c"});
}

TEST_CASE("flags: values stay text, and what follows -- is left alone") {
  const Arguments arguments(flags,
                            {"--pattern=a{1,2}\nb", "--pattern", "-n=x", "--watch=false", "--", "-n", "--"});
  CHECK(arguments.list("pattern") == Words{"a{1,2}\nb", "-n=x"});
  CHECK_FALSE(arguments.is_on("watch"));
  CHECK(arguments.command() == Words{"-n", "--"});
}

TEST_CASE("flags: a mistake names the flag") {
  for (const auto& words : {Words{"--output", "yaml"}, {"--outptu"}, {"--output"}, {"--watch=maybe"}}) {
    const auto flag = words.front().substr(2, 5);
    CHECK_THROWS_WITH_AS(Arguments(flags, words).is_on("watch"), doctest::Contains(flag.c_str()), UsageError);
  }
}

TEST_CASE("table: columns line up, whatever text they hold") {
  const auto rows = support::lines(format_table({"A", "B"}, {{{"é"}, {""}}, {{"\n"}, {"x"}}}));
  CHECK(rows.at(1) == "é      -");
  CHECK(rows.at(2) == "\\x0a   x");
}

TEST_CASE("status: a report counts only while its writer holds the Lease, and a request only in its term") {
  Status status{.namespace_name = "n",
                .of_one_lease = true,
                .leases = {{"n",
                            "l",
                            {.holder = "a\"",
                             .term = 4,
                             .annotations = {{annotation::reported_by, "a\""},
                                             {annotation::controller, "running"},
                                             {annotation::restart, "4:x"},
                                             {annotation::step_down, "44:y"}}}}}};
  CHECK(Json::parse(as_json(status))["controller"].text() == "running");
  CHECK(Json::parse(as_json(status))["requests"].dump() == R"(["restart"])");

  const auto before = gist(status);
  status.leases[0].record.renew_time = "2200-01-01T00:00:00Z";
  CHECK(gist(status) == before);
  status.leases[0].record.holder = "client-go";
  CHECK(gist(status) != before);
  CHECK(Json::parse(as_json(status))["leasekeeper"].boolean() == false);
  CHECK_FALSE(contains(as_table(status), "running"));
}

Settings settings_from(Words words) {
  words.emplace_back("--lease=l");
  return read_run_options(Arguments(run_flags(), words, Arguments::Variables::ignore)).settings;
}

doctor::Diagnosis judge(std::vector<Duration> latencies, const Settings& settings) {
  return doctor::check_writes({std::move(latencies), {Outcome::ok}}, settings).at(0);
}

TEST_CASE("doctor: the median write decides, and one that is late only warns") {
  CHECK(judge({5ms, 6ms, 900ms}, {}).grade == Grade::ok);
  CHECK(judge({5ms, 9s, 6ms}, {}).grade == Grade::warning);
  CHECK(contains(judge({2s}, {}).remedy, "--slow-latency 4s"));
  CHECK(judge({5s, 5ms, 5s}, {}).grade == Grade::fault);
}

TEST_CASE("doctor: run accepts the timings that it suggests, and they fit twice the latency") {
  for (const auto* timings : {"", "--lease-duration=4s --renew-deadline=2s --retry-period=500ms",
                              "--lease-duration=137s --renew-deadline=32s --retry-period=26s"}) {
    for (Duration latency = 4001ms; latency < 30s; latency += 777ms) {
      const auto finding = judge({latency}, settings_from(split(timings, ' ')));
      CAPTURE(finding.remedy);
      REQUIRE(finding.grade == Grade::fault);
      auto advised = settings_from(split(finding.remedy.substr(finding.remedy.find("--")), ' '));
      advised.slow_latency = 1h;
      CHECK(judge({2 * latency}, advised).grade == Grade::ok);
    }
  }
}

}  // namespace
}  // namespace leasekeeper::cli
