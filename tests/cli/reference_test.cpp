// Keeps docs/reference.md in step with the code, in both directions.
#include <doctest/doctest.h>

#include "cli/run_options.h"
#include "keeper/routes.h"
#include "support/files.h"
#include "support/matches.h"

namespace leasekeeper::cli {
namespace {

using support::matches;
using support::Names;

std::string section(const std::string& title) {
  const auto manual = support::contents("docs/reference.md");
  const auto begin = manual.find("\n## " + title + "\n");
  REQUIRE(begin != std::string::npos);
  return manual.substr(begin, manual.find("\n## ", begin + 1) - begin);
}

Names first_column(const std::string& title) {
  Names names;
  for (const auto& cell : matches(section(title), R"(\n\| (`[^|]*))"))
    names.merge(matches(cell, "`([^`]+)`"));
  return names;
}

Names in_source(const std::string& path, const char* pattern) {
  return matches(support::contents(path), pattern);
}

TEST_CASE("reference: flags and their defaults") {
  Names rows;
  for (const auto& flag : run_flags()) {
    rows.insert("`--" + flag.name + "` | " +
                (flag.default_value.empty() ? "" : "`" + flag.default_value + "` "));
  }
  CHECK(matches(section("Flags"), R"(\n\| (`[^|]*\|[^|]*))") == rows);
}

TEST_CASE("reference: metrics") {
  keeper::Metrics metrics;
  metrics.count(relay::Counts{.requests = {{{"get", 200}, 1}}});
  const auto page = metrics.text({}, "namespace", "name");
  CHECK(first_column("Metrics") == matches(page, R"(# TYPE (\S+))"));
}

TEST_CASE("reference: routes") {
  CHECK(first_column("Routes") == in_source("src/keeper/routes.cpp", R"re(path == "([^"]+)")re"));
}

TEST_CASE("reference: decisions") {
  CHECK(first_column("Decisions") ==
        in_source("src/core/reporting/names.cpp", R"re(Kind::\w+: return \{"(\w+)")re"));
}

TEST_CASE("reference: annotations") {
  CHECK(first_column("Annotations on the Lease") ==
        in_source("src/core/lease.h", R"re("(leasekeeper\.io/[^"]+)")re"));
}

TEST_CASE("reference: the controller's variables") {
  CHECK(first_column("What the controller gets") ==
        in_source("src/process/child_controller.cpp", R"re("(LEASEKEEPER_\w+)")re"));
}

TEST_CASE("reference: exit codes") {
  Names codes{"0"};
  codes.merge(in_source("src/cli/commands.cpp", R"(int exit_\w+ = (\d+))"));
  codes.merge(in_source("src/process/launch.cpp", R"(\b(12[67])\b)"));
  CHECK(first_column("Exit codes") == codes);
}

}  // namespace
}  // namespace leasekeeper::cli
