#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/loop.h"
#include "keeper/options.h"

namespace leasekeeper::keeper {

struct Page {
  int status = 200;
  std::string body;
  std::string_view content_type = "text/plain; charset=utf-8";
};

// Answers GET and HEAD, one request a connection, and never waits for a client.
class HttpServer {
 public:
  // When one more connects, the oldest is dropped: idle clients cannot lock the kubelet's probes out.
  static constexpr std::size_t most_connections = 128;
  static constexpr std::size_t longest_header = 16384;

  HttpServer(Loop& loop, const ListenAddress& address, std::function<Page(std::string_view path)> serve);
  ~HttpServer();

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace leasekeeper::keeper
