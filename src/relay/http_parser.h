#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace leasekeeper::relay {

inline constexpr std::size_t longest_head = 64 << 10;

// A request's or a response's first line and headers.
struct Head {
  std::string method;
  std::string target;
  int status = 0;
  std::string reason;

  // The headers that pass through the relay as they are, each with its CRLF. Those of one hop are left out,
  // and so are Host and Authorization.
  std::string lines;
  std::string authorization;
  std::string content_type;  // these two are among the lines too
  std::string accept;

  std::optional<std::uint64_t> length;
  bool chunked = false;
  bool keep_alive = true;
  bool upgrade = false;
  bool expects_continue = false;
};

// Beast's parser for one HTTP/1.1 message, behind a header that is quick to compile.
class HttpParser {
 public:
  enum class Kind { request, response, response_to_head };

  explicit HttpParser(Kind kind);
  HttpParser(HttpParser&&) noexcept;
  HttpParser& operator=(HttpParser&&) noexcept;
  ~HttpParser();

  // Each takes what it can use off the front of `bytes`, and returns whether its part is complete.
  bool read_head(std::string_view& bytes);
  bool read_body(std::string_view& bytes, std::string& body);  // appends to it, without any chunk headers

  Head& head();
  bool done() const;
  bool ends_at_close() const;
  const std::string& error() const;  // empty while the message is well formed
  bool too_long() const;

 private:
  class State;
  template <bool is_request>
  class Beast;
  std::unique_ptr<State> state_;
};

}  // namespace leasekeeper::relay
