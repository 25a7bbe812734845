#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace leasekeeper::fuzz {

inline void expect(bool holds, const char* property) {
  if (holds) return;
  std::fprintf(stderr, "This does not hold: %s\n", property);
  std::abort();
}

// Feeds `input` in pieces of 1 to 32 bytes, each as long as its first byte says, until `take` refuses.
void in_pieces(std::string_view input, const auto& take) {
  while (!input.empty()) {
    const auto piece = input.substr(0, 1 + static_cast<unsigned char>(input.front()) % 32);
    if (!take(piece)) return;
    input.remove_prefix(piece.size());
  }
}

}  // namespace leasekeeper::fuzz

#define EXPECT(...) ::leasekeeper::fuzz::expect(bool(__VA_ARGS__), #__VA_ARGS__)

#define FUZZ_TARGET(function)                                                         \
  extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) { \
    (function)(std::string_view(reinterpret_cast<const char*>(data), size));          \
    return 0;                                                                         \
  }
