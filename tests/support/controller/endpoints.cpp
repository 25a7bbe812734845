#include "support/controller/endpoints.h"

#include <fmt/core.h>

namespace leasekeeper::support {
namespace {

std::string metrics(const Orders& orders) {
  constexpr auto page = R"(# TYPE rest_client_requests_total counter
rest_client_requests_total{{code="200",host="10.96.0.1:443",method="GET"}} 429
rest_client_requests_total{{code="429",host="10.96.0.1:443",method="GET"}} {}
# TYPE workqueue_longest_running_processor_seconds gauge
workqueue_longest_running_processor_seconds{{controller="idle",name="idle"}} 0
workqueue_longest_running_processor_seconds{{controller="widget",name="widget"}} {}
)";
  static std::mutex mutex;
  static int rejections = 0;
  const std::lock_guard lock(mutex);
  if (orders.get("throttled") == "yes") rejections += 25;
  return fmt::format(page, rejections, to_seconds(orders.age("reconcile")));
}

void send_huge_page(const HttpServer::Send& send) {
  constexpr int blocks = 1600;
  std::string block;
  while (block.size() < 65536) block += "filler_total{label=\"some value that makes the line longer\"} 1\n";
  bool open = send(http_head(200, blocks * block.size()));
  for (int i = 0; open && i < blocks; ++i) open = send(block);
}

}  // namespace

HttpServer::Handler endpoints(const Orders& orders) {
  return [&orders](const std::string& head, const HttpServer::Send& send) {
    const bool wants_metrics = head.starts_with("GET /metrics");
    const auto state = orders.get(wants_metrics                     ? "metrics"
                                  : head.starts_with("GET /readyz") ? "ready"
                                                                    : "health",
                                  "ok");
    if (state == "ok") send(http_reply(200, wants_metrics ? metrics(orders) : "ok"));
    if (state == "fail") send(http_reply(500, "failed"));
    if (state == "huge") send_huge_page(send);
  };
}

}  // namespace leasekeeper::support
