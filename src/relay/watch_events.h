#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace leasekeeper::relay {

// Follows a watch's body just far enough to know whether it stands between two events. In JSON an event ends
// its line, and in protobuf it follows its length, in four bytes.
class WatchEvents {
 public:
  explicit WatchEvents(std::string_view content_type)
      : framed_(content_type.find("protobuf") != std::string_view::npos) {}

  void take(std::string_view bytes) {
    if (!framed_ && !bytes.empty()) left_ = bytes.back() == '\n' ? 0 : 1;
    while (framed_ && !bytes.empty()) {
      if (length_bytes_ == 0 && left_ > 0) {
        const auto count = std::min<std::size_t>(left_, bytes.size());
        left_ -= count;
        bytes.remove_prefix(count);
      } else {
        left_ = left_ << 8U | static_cast<unsigned char>(bytes.front());
        length_bytes_ = (length_bytes_ + 1) % 4;
        bytes.remove_prefix(1);
      }
    }
  }

  bool between_events() const { return left_ == 0 && length_bytes_ == 0; }

 private:
  bool framed_;
  std::uint32_t left_ = 0;
  int length_bytes_ = 0;
};

}  // namespace leasekeeper::relay
