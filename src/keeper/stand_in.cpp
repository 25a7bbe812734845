#include "keeper/stand_in.h"

#include <optional>

#include "base/log.h"
#include "keeper/events.h"
#include "keeper/http_server.h"

namespace leasekeeper::keeper {

int stand_in(const Options& options, Fd http_socket, const std::string& failure) {
  const Decision report{
      Decision::Kind::keeper_failed,
      "the keeper does not start, so the controller cannot reach the API server: " + failure};
  Journal().record(report);

  Loop loop;
  const HttpServer server(loop, std::move(http_socket), [&](const PageRequest& request) {
    const bool is_probe = request.path == "/healthz" || request.path == "/livez" || request.path == "/paused";
    request.reply({is_probe ? 200 : 503, report.reason + "\n"});
    return nullptr;
  });

  std::optional<ApiAccess> api;
  std::optional<Events> events;
  try {
    const auto pod = kube::own_pod();
    events.emplace(loop, api.emplace(loop, options), pod).add(report);
    events->advance(true, pod.name);
  } catch (const std::exception& error) {
    log::warn("no Event can be recorded: {}", error.what());  // its credentials may be the failure
  }
  loop.run();
  return 0;
}

}  // namespace leasekeeper::keeper
