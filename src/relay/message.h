#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>

#include "relay/budget.h"

// The parts of a request or a response, in whichever version of HTTP.
namespace leasekeeper::relay {

inline constexpr std::size_t longest_head = 64 << 10;

// Calls visit(name, value) for each line of the form "name: value\r\n".
void for_each_field(std::string_view lines, const auto& visit) {
  while (!lines.empty()) {
    const auto colon = lines.find(':'), end = lines.find('\r', colon);
    visit(lines.substr(0, colon), lines.substr(colon + 2, end - colon - 2));
    lines.remove_prefix(end + 2);
  }
}

bool same_name(std::string_view a, std::string_view b);  // whatever the case

struct Head {
  // Takes a header that the parser has found well formed. Those of one hop are left out, and so is Host.
  void add(std::string_view name, std::string_view value);
  std::string_view field(std::string_view name) const;  // the first of that name among the lines
  std::size_t size() const { return method.size() + target.size() + lines.size() + authorization.size(); }

  std::string method;
  std::string target;
  std::string lines;  // the headers that pass through as they are, but for those below
  std::string authorization;
  std::string upgrade;  // the protocol, if the Connection header asks for the change too
  std::optional<std::uint64_t> length;
  int status = 0;
  bool expects_continue = false;
};

// What one side has sent of a body, and the other has yet to take.
class Body {
 public:
  explicit Body(Budget& budget) : held_(budget.held) {}

  void append(std::string_view bytes);
  void move_to(std::string& out, std::size_t count);  // no more than size()
  void clear();

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t held() const { return held_.amount(); }

  bool ended = false;  // nothing more will be appended

 private:
  std::list<std::string> pieces_;
  std::size_t taken_ = 0;  // of the first piece
  std::size_t size_ = 0;
  Charge held_;
};

}  // namespace leasekeeper::relay
