#include "bench/audit.h"

#include "support/files.h"
#include "support/scratch.h"
#include "support/wall_clock.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr auto policy = R"(apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, userGroups: ["system:serviceaccounts"]}
- {level: Metadata, resources: [{group: coordination.k8s.io, resources: [leases]}]}
)";

}  // namespace

Audit::Audit()
    : policy_(write_file(scratch_directory("audit") + "/policy", policy)), log_(policy_ + ".out") {}

Words Audit::api_server_flags() const {
  return {"--audit-policy-file=" + policy_, "--audit-log-path=" + log_.path(), "--audit-log-maxsize=10000"};
}

Traffic Audit::between(const Site& site, Time from, Time to) {
  const std::lock_guard lock(mutex_);
  for (const auto& line : log_.new_lines()) {
    const Json event = Json::parse(line);
    const auto verb = event["verb"].text();
    if (verb == "watch" && event["stage"].text() != "ResponseStarted") continue;
    const bool from_scheduler = event["userAgent"].text().starts_with("kube-scheduler");
    const bool on_lease = event["objectRef"]["resource"].text() == "leases";
    requests_.push_back({parse_time(event["requestReceivedTimestamp"].text()).value_or(WallTime()),
                         event["user"]["username"].text(),
                         from_scheduler ? event["objectRef"]["namespace"].text() : "",
                         on_lease && (verb == "update" || verb == "create")});
  }

  const WallTime first = on_the_wall(from);
  const WallTime last = first + (to - from);
  const auto user = site.user();
  Traffic traffic;
  for (const auto& request : requests_) {
    if (request.received < first || request.received >= last) continue;
    if (request.user != user && request.scheduler_namespace != site.name_space()) continue;
    ++traffic.requests;
    traffic.lease_writes += request.is_lease_write;
  }
  return traffic;
}

}  // namespace leasekeeper::bench
