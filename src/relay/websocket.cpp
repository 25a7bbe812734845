#include "relay/websocket.h"

namespace leasekeeper::relay {
namespace {

constexpr std::string_view empty_pong{"\x8a\0", 2};
constexpr unsigned masked = 0x80;

// A length of 126 or 127 says that the real one follows, in this many bytes.
std::size_t length_bytes(unsigned length) { return length == 126 ? 2 : length == 127 ? 8 : 0; }

}  // namespace

std::size_t WebSocketFrames::header_size() const {
  if (header_.size() < 2) return 2;
  const unsigned second = static_cast<unsigned char>(header_[1]);
  return 2 + length_bytes(second & ~masked) + ((second & masked) != 0 ? 4 : 0);
}

std::uint64_t WebSocketFrames::payload_size() const {
  const unsigned length = static_cast<unsigned char>(header_[1]) & ~masked;
  if (length_bytes(length) == 0) return length;
  std::uint64_t size = 0;
  for (const unsigned char byte : header_.substr(2, length_bytes(length))) size = size << 8U | byte;
  return size;
}

void WebSocketFrames::pass(std::string_view bytes, std::string& out) {
  while (!bytes.empty()) {
    if (payload_left_ > 0) {
      const auto part = bytes.substr(0, payload_left_);
      out += part;
      payload_left_ -= part.size();
      bytes.remove_prefix(part.size());
      continue;
    }
    header_ += bytes.front();
    bytes.remove_prefix(1);
    if (header_.size() < header_size()) continue;
    payload_left_ = payload_size();
    if (pongs_ > 0 && header_ == empty_pong) {
      --pongs_;
    } else {
      out += header_;
    }
    header_.clear();
  }
}

}  // namespace leasekeeper::relay
