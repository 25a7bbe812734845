#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

namespace leasekeeper::support {

struct Certificate {
  std::string certificate_file;
  std::string key_file;
};

// Answers each request with whatever bytes it is told to, well-formed or not.
class HttpServer {
 public:
  // False once the client has gone.
  using Send = std::function<bool(std::string_view bytes)>;

  // Runs on a thread of its own, and is given the request line and headers. The connection then stays open
  // until the client closes it, so a handler that sends nothing is a server that hangs.
  using Handler = std::function<void(const std::string& head, const Send& send)>;

  // With a certificate it speaks TLS.
  HttpServer(int port, Handler handler, const Certificate& certificate = {});
  ~HttpServer();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

std::string http_head(int status, std::size_t content_length);
std::string http_reply(int status, std::string_view body);

}  // namespace leasekeeper::support
