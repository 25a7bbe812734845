#include "keeper/routes.h"

#include <nlohmann/json.hpp>

namespace leasekeeper::keeper {
namespace {

using nlohmann::json;

Page json_page(const json& body) {
  return {200, body.dump(-1, ' ', false, json::error_handler_t::replace) + "\n", "application/json"};
}

void add_leases(json& page, const Sources& sources) {
  auto leases = json::array();
  auto others = json::array();
  const auto or_null = [](Duration span) { return span > 0s ? json(format_duration(span)) : json(); };
  for (const auto& lease : sources.leases()) {
    leases.push_back({{"lease", lease.lease.text()},
                      {"state", lease.kept ? "kept" : "watched"},
                      {"reason", name(lease.reason)},
                      {"why", lease.why},
                      {"held", lease.held},
                      {"holder", lease.holder},
                      {"leaseDuration", or_null(lease.timings.lease_duration)},
                      {"renewDeadline", or_null(lease.timings.renew_deadline)},
                      {"retryPeriod", or_null(lease.timings.retry_period)}});
    if (lease.held && !lease.kept && lease.lease != sources.lease) others.push_back(lease.lease.text());
  }
  page.update({{"leases", std::move(leases)}, {"otherLeases", std::move(others)}});
}

const char* role(const Sources& sources) {
  const auto& status = sources.status;
  if (status.leader) return status.state == ControllerState::paused ? "paused" : "leader";
  return sources.lease.name.empty() ? "none" : "standby";
}

Page status_page(const Sources& sources) {
  const auto& status = sources.status;
  auto decisions = json::array();
  for (const auto& [time, decision] : sources.journal.recent()) {
    decisions.push_back(
        {{"time", format_time(time)}, {"decision", name(decision.kind)}, {"reason", decision.reason}});
  }
  auto problems = json::array();
  for (const auto& [reason, message] : status.problems)
    problems.push_back({{"reason", name(reason)}, {"message", message}});
  json page({
      {"identity", status.identity},
      {"lease", sources.lease.name.empty() ? "" : sources.lease.text()},
      {"mode", name(sources.options.settings.guard.mode)},
      {"role", role(sources)},
      {"ready", status.ready},
      {"whyNotReady", status.why_not_ready},
      {"holder", status.leader && status.holder.empty() ? status.identity : status.holder},
      {"term", status.term},
      {"pressure", name(status.pressure)},
      {"controller",
       {{"state", name(status.state)}, {"pid", status.pid}, {"restarts", sources.metrics.restarts()}}},
      {"problems", std::move(problems)},
      {"decisions", std::move(decisions)},
  });
  if (const auto& finding = status.finding) {
    page["finding"] = {{"kind", finding->kind},
                       {"certainty", name(finding->certainty)},
                       {"subject", finding->subject},
                       {"evidence", finding->evidence}};
  }
  if (sources.options.settings.policy().has_relay) {
    page.update({{"protected", status.why_unprotected.empty()}, {"whyUnprotected", status.why_unprotected}});
    add_leases(page, sources);
  }
  return json_page(page);
}

}  // namespace

Page route(std::string_view path, const Sources& sources) {
  const auto& status = sources.status;
  if (path == "/healthz") return {200, "ok\n"};
  if (path == "/readyz")
    return status.ready ? Page{200, "ok\n"}
                        : Page{503, "not ready: " + std::string(status.why_not_ready) + "\n"};
  if (path == "/in-service") return status.draining ? Page{503, "draining\n"} : Page{200, "ok\n"};
  if (path == "/paused") return status.is_held_up() ? Page{200, "paused\n"} : Page{503, "not paused\n"};
  if (path == "/livez") return {200, "ok\n"};
  if (path == "/leader") return status.leading ? Page{200, "leader\n"} : Page{503, "not the leader\n"};
  if (path == "/") return json_page({{"name", status.holder}});
  if (path == "/status") return status_page(sources);
  if (path == "/metrics") {
    return {200, sources.metrics.text(status, sources.lease.namespace_name, sources.lease.name),
            "text/plain; version=0.0.4; charset=utf-8"};
  }
  return {
      404,
      "the routes are /, /healthz, /readyz, /in-service, /livez, /paused, /leader, /status and /metrics\n"};
}

kube::CallHandle serve(const PageRequest& request, const Sources& sources, ControllerProbes& probes) {
  const bool asks =
      request.path == "/livez" && !sources.options.liveness_url.empty() && !sources.status.is_held_up();
  if (!asks) {
    request.reply(route(request.path, sources));
    return nullptr;
  }
  return probes.pass_on(request.headers, [reply = request.reply](const ProbeResult& result) {
    reply(result.error ? Page{503, "the controller: " + *result.error + "\n"} : Page{200, "ok\n"});
  });
}

}  // namespace leasekeeper::keeper
