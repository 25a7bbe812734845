// `./dev test install` puts a fresh installation first on PATH, and removes its sources.
#include "e2e/e2e.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

std::string installed(const std::string& path) {
  const auto binary = lines(must_run({"which", "leasekeeper"})).at(0);
  return binary.substr(0, binary.rfind("bin/")) + path;
}

}  // namespace

TEST_CASE("the installed binary elects one controller, and hands over") {
  ExclusiveSite site;
  const ReplicaOptions options{.binary = installed("bin/leasekeeper")};
  Replica first(site, "first", options);
  first.await_run(1);
  Replica second(site, "second", options);

  first.keeper().signal(SIGTERM);
  CHECK(second.await_run(1).start.reason == "elected");
  CHECK(first.runs().at(0).count("SIGTERM") == 1);
}

TEST_CASE("the installed binary is also a kubectl plugin") {
  CHECK(must_run({"kubectl", "leasekeeper", "--version"}) == must_run({"leasekeeper", "--version"}));
}

TEST_CASE("systemd accepts the unit, which names the installed binary") {
  const auto unit = installed("lib/systemd/system/leasekeeper@.service");
  CHECK(contains(contents(unit), "ExecStart=" + installed("bin/leasekeeper") + " run"));
  const auto verdict = run({"systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit});
  INFO(verdict.errors);
  CHECK(verdict.status == 0);
}
