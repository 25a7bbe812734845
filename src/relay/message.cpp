#include "relay/message.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace leasekeeper::relay {
namespace {

constexpr std::array<std::string_view, 7> of_one_hop = {
    "connection", "host", "keep-alive", "proxy-connection", "te", "transfer-encoding", "upgrade"};

// Smaller pieces are joined, so that their overhead stays small.
constexpr std::size_t small_piece = 4 << 10;

}  // namespace

bool same_name(std::string_view a, std::string_view b) {
  const auto lower = [](char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

void Head::add(std::string_view name, std::string_view value) {
  if (same_name(name, "authorization")) {
    if (authorization.empty()) authorization = value;
  } else if (same_name(name, "content-length")) {
    std::from_chars(value.data(), value.data() + value.size(), length.emplace());
  } else if (same_name(name, "expect")) {
    expects_continue = true;
  } else if (std::ranges::none_of(of_one_hop, [&](auto other) { return same_name(name, other); })) {
    if (lines.empty()) lines.reserve(256);
    lines.append(name).append(": ").append(value).append("\r\n");
  }
}

std::string_view Head::field(std::string_view name) const {
  std::string_view found;
  for_each_field(lines, [&](std::string_view other, std::string_view value) {
    if (found.empty() && same_name(name, other)) found = value;
  });
  return found;
}

void Body::append(std::string_view bytes) {
  if (bytes.empty()) return;
  if (pieces_.empty() || pieces_.back().size() + bytes.size() > small_piece) {
    held_.set(held() + pieces_.emplace_back(bytes).capacity());
  } else {
    const auto before = pieces_.back().capacity();
    held_.set(held() + pieces_.back().append(bytes).capacity() - before);
  }
  size_ += bytes.size();
}

void Body::move_to(std::string& out, std::size_t count) {
  size_ -= count;
  while (count > 0) {
    const auto part = std::string_view(pieces_.front()).substr(taken_, count);
    out += part;
    count -= part.size();
    taken_ += part.size();
    if (taken_ < pieces_.front().size()) return;
    held_.set(held() - pieces_.front().capacity());
    pieces_.pop_front();
    taken_ = 0;
  }
}

void Body::clear() {
  pieces_.clear();
  taken_ = size_ = 0;
  held_.set(0);
}

}  // namespace leasekeeper::relay
