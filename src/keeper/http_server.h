#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/loop.h"
#include "kube/http.h"

namespace leasekeeper::keeper {

struct Page {
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

struct PageRequest {
  std::string_view path;
  std::vector<std::string> headers;
  std::function<void(const Page&)> reply;
};

// Answers GET and HEAD, one request a connection, and never waits for a client.
class HttpServer {
 public:
  // When one more connects, the oldest is dropped: idle clients cannot lock the kubelet's probes out.
  // The limit is also a quarter of the descriptors that the process may have.
  static constexpr std::size_t most_connections = 128;
  static constexpr std::size_t longest_header = 16384;

  // It replies at once, or later from a call that lasts for as long as the client waits.
  using Serve = std::function<kube::CallHandle(const PageRequest&)>;

  // `socket` listens already.
  HttpServer(Loop& loop, Fd socket, Serve serve);
  ~HttpServer();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace leasekeeper::keeper
