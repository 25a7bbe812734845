// What the pods show.
#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "cli/inject.h"
#include "inject/inject.h"
#include "inject/object.h"

namespace leasekeeper::cli::doctor {
namespace {

constexpr std::size_t most_findings = 100;

std::string why_not_injected(const Json& pod) {
  if (auto why = why_left_alone(pod); !why.empty()) return why;
  return pod["metadata"]["annotations"][inject::skipped_annotation].string().value_or(
      "install the chart with injector.enabled, and make the pod again");
}

}  // namespace

// The policy and inject go by the same rules, and inject says more about why.
std::string why_left_alone(const Json& pod) {
  const auto object = fmt::format(R"({{"apiVersion":"v1","kind":"Pod","metadata":{},"spec":{}}})",
                                  pod["metadata"].dump(), pod["spec"].dump());
  try {
    const auto result = inject::transform(
        object, read_inject_request({inject_command().flags, {}, Arguments::Variables::ignore}));
    return result.text == object && !result.notices.empty() ? result.notices.front() : "";
  } catch (const inject::Error& error) {
    return fmt::format("use `leasekeeper inject` instead, which says: {}", error.what());
  }
}

Diagnoses judge_standbys(const NamedLease& lease) {
  if (lease.standbys != 0) return {};
  return {{Grade::warning,
           "there is no standby, so nobody works from the loss of its pod until another has started",
           "run two replicas; if there are two, see why the other does not run"}};
}

Diagnoses check_injection(Session& session, const std::string& namespace_name) {
  Diagnoses findings;
  list_pods(session, namespace_name, inject::inject_label, [&](const Json& pod) {
    if (pod["metadata"]["labels"][inject::sidecar_label] || findings.size() == most_findings) return;
    findings.push_back({Grade::warning,
                        fmt::format("the pod {}/{} has the label {}, and was admitted without the sidecar",
                                    pod["metadata"]["namespace"].text(), pod["metadata"]["name"].text(),
                                    inject::inject_label),
                        why_not_injected(pod)});
  });
  return findings;
}

}  // namespace leasekeeper::cli::doctor
