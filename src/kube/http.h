#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.h"

namespace leasekeeper::kube {

// All PEM text.
struct TlsFiles {
  std::string authority;  // the only roots to trust; empty: the system's
  std::string certificate;
  std::string key;

  bool operator==(const TlsFiles&) const = default;
};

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
  std::size_t body_limit = 4 << 20;  // of HttpResponse::body; the API server stores nothing over 3 MiB
  TlsFiles tls;
  std::string tls_server_name;  // what the certificate must name, if not the URL's host
  bool connect_only = false;    // sends nothing, and gives HttpResponse::socket
};

struct HttpResponse {
  int status = 0;     // 0: no status line came
  std::string error;  // why the transfer did not complete; empty if it did
  std::string body;
  Duration retry_after{};
  bool connected = false;                      // false: no byte of the request can have been sent
  bool untrusted = false;                      // the server's certificate was refused
  std::map<std::string, std::string> headers;  // names in lower case
  std::shared_ptr<Fd> socket;
};

// A request under way. Destroying it cancels the request, and may be done inside its own completion
// callback. No callback runs before the call that started the request has returned.
class Call {
 public:
  Call() = default;
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  virtual ~Call() = default;
};
using CallHandle = std::shared_ptr<Call>;

// libcurl's multi interface on the loop. Nothing in it blocks, name look-ups included. A request goes
// on the idle connection that answered last. `fresh_connection` closes the idle ones, but not those in use.
// So does an error that repeats on one connection.
class HttpClient {
 public:
  explicit HttpClient(Loop& loop);

  [[nodiscard]] CallHandle send(HttpRequest request, std::function<void(HttpResponse)> on_done);

 private:
  class Connection;
  class Transfer;
  struct Pool;

  Loop& loop_;
  std::shared_ptr<Pool> pool_;
};

}  // namespace leasekeeper::kube
