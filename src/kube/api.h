#pragma once

#include <functional>
#include <string>

#include "core/lease.h"
#include "kube/cluster.h"
#include "kube/http.h"

namespace leasekeeper::kube {

struct CallOptions {
  Duration timeout = 10s;
  // Asks for a new connection, and closes the idle ones, which may have died in the same way.
  bool fresh_connection = false;
  // Uses connections of a second set. A renewal that found its own taken would wait for a TLS handshake too.
  bool secondary = false;
};

struct ApiRequest {
  std::string method = "GET";
  std::string path;  // with its query, already escaped
  std::string body;
  std::string content_type = "application/json";
  std::string permission;  // what RBAC must allow, for the message on a 403: `create events in namespace "x"`
  CallOptions options;
  std::function<bool(std::string_view)> on_data;  // as in HttpRequest
  std::size_t body_limit = HttpRequest().body_limit;
  std::string accept = "application/json";
};

struct ApiReply {
  Outcome outcome = Outcome::failed;
  int status = 0;
  std::string body;
  Duration retry_after{};
  std::string error;
  std::string priority_level;  // the UID of the level that API Priority and Fairness gave the request
};

class Credentials;

// Authenticated requests to the API server. A rotated token, certificate or CA is picked up.
// It must outlive its calls.
class ApiClient {
 public:
  ApiClient(Loop& loop, Cluster cluster);
  ~ApiClient();

  const Cluster& cluster() const;
  const Credentials& credentials();  // brought up to date

  [[nodiscard]] CallHandle send(ApiRequest request, std::function<void(ApiReply)> on_done);

 private:
  class Exchange;

  Loop& loop_;
  HttpClient http_;
  HttpClient secondary_;
  std::unique_ptr<Credentials> credentials_;
};

}  // namespace leasekeeper::kube
