// Promises 1 and 3 when the machine leaves the shim or the keeper short of something.
#include <sys/resource.h>

#include "e2e/e2e.h"

namespace leasekeeper::support {
namespace {

void limit_descriptors(pid_t pid, rlim_t most) {
  const rlimit limit{most, most};
  checked(::prlimit(pid, RLIMIT_NOFILE, &limit, nullptr), "cannot limit descriptors");
}

struct ShimWithNoDescriptors {
  ShimWithNoDescriptors() {
    EVENTUALLY(a.await_run(1).pids.size() == 2);
    worker = a.runs().at(0).pids.back();
    limit_descriptors(a.shim_pid(), 3);
  }

  // The shim has from the kill time until the backstop: 0.8 s here, and only 0.1 s at the usual test timings.
  ExclusiveSite site{{.timings = default_timings}};
  Replica a{site, "a", {.form = Form::sidecar, .orders = {"fork=session"}}};
  pid_t worker = 0;
};

TEST_CASE_FIXTURE(ShimWithNoDescriptors, "fencing: a tree that cannot be seen to freeze is killed in time") {
  const Replica b(site, "b");
  a.proxy().refuse();
  EVENTUALLY(!b.runs().empty() || a.state() == "paused");
  b.await_work();
  CHECK_FALSE(alive(worker));
  CHECK(a.decisions("Paused") == 0);
}

TEST_CASE_FIXTURE(ShimWithNoDescriptors, "fencing: a deposed tree is killed without a spare descriptor") {
  site.api().patch(site.lease_path(), R"({"spec":{"holderIdentity":"somebody","leaseDurationSeconds":600}})");
  EVENTUALLY(!alive(worker));
}

TEST_CASE("fencing: idle HTTP clients cannot use up the keeper's descriptors") {
  ExclusiveSite site;
  Replica a(site, "a");
  a.await_run(1);
  limit_descriptors(a.keeper().pid(), 128);
  std::vector<Fd> idle(130);
  for (auto& client : idle) client = connect_to(a.http_port());
  a.proxy().silence_open_connections();  // so that it needs new ones
  site.await_renewals(3);
  CHECK(a.leads());
  CHECK(a.runs().size() == 1);
}

TEST_CASE("fencing: a keeper with no descriptor left lives on") {
  ExclusiveSite site;
  Replica a(site, "a");
  const Run first = a.await_run(1);
  limit_descriptors(a.keeper().pid(), 3);
  a.proxy().silence_open_connections();
  EVENTUALLY(stopped(first.pid()));
  CHECK(a.keeper().running());
}

}  // namespace
}  // namespace leasekeeper::support
