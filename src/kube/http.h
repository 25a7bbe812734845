#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.h"

namespace leasekeeper::kube {

struct HttpRequest {
  std::string method = "GET";
  std::string url;
  std::vector<std::string> headers;
  std::string body;
  Duration timeout = 10s;
  bool fresh_connection = false;
  bool verify_tls = true;
  std::string proxy;  // empty: none, whatever the environment says
  // Takes the body of a 2xx reply piece by piece, instead of HttpResponse::body. False ends the transfer.
  std::function<bool(std::string_view)> on_data;
};

struct HttpResponse {
  int status = 0;     // 0: no status line came
  std::string error;  // why the transfer did not complete; empty if it did
  std::string body;
  Duration retry_after{};
};

// A request under way. Destroying it cancels the request, and may be done inside its own completion
// callback. No callback runs before the call that started the request has returned.
class Call;
using CallHandle = std::shared_ptr<Call>;

// libcurl's multi interface on the loop. Nothing in it blocks, name look-ups included.
class HttpClient {
 public:
  explicit HttpClient(Loop& loop);
  ~HttpClient();

  [[nodiscard]] CallHandle send(HttpRequest request, std::function<void(HttpResponse)> on_done);
};

// Why `url` is no http or https URL; empty if it is one.
std::string url_problem(const std::string& url);

}  // namespace leasekeeper::kube
