#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace leasekeeper::relay {

// Follows one direction of a WebSocket (RFC 6455) just far enough to know where its frames begin. That lets
// the relay ping the server between two of the client's frames, and keep the answer from the client.
class WebSocketFrames {
 public:
  static constexpr std::string_view ping{"\x89\x80\0\0\0\0", 6};  // empty, and masked as a client's must be

  // Appends the bytes to `out`, but for a frame's header that is not yet whole, and for a pong of ours.
  void pass(std::string_view bytes, std::string& out);
  void expect_pong() { ++pongs_; }
  bool between_frames() const { return payload_left_ == 0; }

 private:
  std::size_t header_size() const;
  std::uint64_t payload_size() const;

  std::string header_;
  std::uint64_t payload_left_ = 0;
  int pongs_ = 0;
};

}  // namespace leasekeeper::relay
