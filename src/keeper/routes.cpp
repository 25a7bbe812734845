#include "keeper/routes.h"

#include <nlohmann/json.hpp>

namespace leasekeeper::keeper {
namespace {

using nlohmann::json;

Page json_page(const json& body) {
  return {200, body.dump(-1, ' ', false, json::error_handler_t::replace) + "\n", "application/json"};
}

Page status_page(const Sources& sources) {
  const auto& status = sources.status;
  auto decisions = json::array();
  for (const auto& [time, decision] : sources.journal.recent()) {
    decisions.push_back(
        {{"time", format_time(time)}, {"decision", name(decision.kind)}, {"reason", decision.reason}});
  }
  return json_page({
      {"identity", status.identity},
      {"lease", sources.namespace_name + "/" + sources.options.lease},
      {"mode", name(sources.options.settings.guard.mode)},
      {"role", status.leader ? "leader" : "standby"},
      {"holder", status.holder},
      {"term", status.term},
      {"pressure", name(status.pressure)},
      {"controller",
       {{"state", name(status.state)}, {"pid", status.pid}, {"restarts", sources.metrics.restarts()}}},
      {"decisions", std::move(decisions)},
  });
}

}  // namespace

Page route(std::string_view path, const Sources& sources) {
  const auto& status = sources.status;
  if (path == "/healthz") return {200, "ok\n"};
  if (path == "/readyz") return status.ready ? Page{200, "ok\n"} : Page{503, "not ready: /status says why\n"};
  if (path == "/leader") return status.leading ? Page{200, "leader\n"} : Page{503, "not the leader\n"};
  if (path == "/") return json_page({{"name", status.holder}});
  if (path == "/status") return status_page(sources);
  if (path == "/metrics") {
    return {200, sources.metrics.text(status, sources.namespace_name, sources.options.lease),
            "text/plain; version=0.0.4; charset=utf-8"};
  }
  return {404, "the routes are /, /healthz, /readyz, /leader, /status and /metrics\n"};
}

}  // namespace leasekeeper::keeper
