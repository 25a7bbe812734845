#pragma once

#include <fmt/core.h>

#include <array>

#include "field/stage.h"
#include "support/http_server.h"
#include "support/proxy.h"

namespace leasekeeper::field {

// An HTTP server of the suite's, which pods reach at the node's address.
class Backend {
 public:
  explicit Backend(HttpServer::Handler handler) : server_(inner_port_, std::move(handler)) {}

  int port() const { return proxy_.port(); }
  std::string host() const { return address(port(), Loopback::node); }

 private:
  const int inner_port_ = reserve_port();
  HttpServer server_;
  Proxy proxy_{inner_port_, Loopback::node};
};

// The Service "web", whose one endpoint moves to another backend in each round.
class MovingEndpoint {
 public:
  const Backend& backend(int round) const { return backends_.at(round % backends_.size()); }
  std::string page(int round) const { return fmt::format("backend {}\n", round % backends_.size()); }

  void move(const Stage& stage, int round) const {
    const int port = backend(round).port();
    stage.apply({"v1", "Service", "services"}, "web", "spec: {ports: [{name: http, port: 80}]}");
    stage.apply({"discovery.k8s.io/v1", "EndpointSlice", "endpointslices"}, "web",
                fmt::format("addressType: IPv4\nports: [{{name: http, port: {}}}]\n"
                            "endpoints: [{{addresses: [{}], conditions: {{ready: true, serving: true}}}}]",
                            port, node_address),
                "labels: {kubernetes.io/service-name: web}");
  }

 private:
  static Backend numbered(int number) {
    return Backend([number](const std::string&, const HttpServer::Send& send) {
      send(http_reply(200, fmt::format("backend {}\n", number)));
    });
  }

  std::array<Backend, 4> backends_{numbered(0), numbered(1), numbered(2), numbered(3)};
};

}  // namespace leasekeeper::field
