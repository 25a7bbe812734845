#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "relay/message.h"

namespace leasekeeper::relay {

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
  bool keeps_alive() const;
  bool ends_at_close() const;
  const std::string& error() const;  // empty while the message is well formed
  bool too_long() const;

 private:
  class State;
  template <bool is_request>
  class Beast;
  std::unique_ptr<State> state_;
};

std::string_view reason_phrase(int status);  // which HTTP/2 does not carry, and Python's client shows

// Writing HTTP/1.1: the end of a head, and up to 64 KiB of what there is of a body. The second returns
// whether that was the last of it.
void end_head(std::string& out, const Head& head, bool chunked);
bool move_body(Body& body, std::string& out, bool chunked);

}  // namespace leasekeeper::relay
