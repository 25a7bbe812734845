#pragma once

#include <cstdint>
#include <map>
#include <string_view>

namespace leasekeeper::relay {

// Since the relay started, but for `watches`.
struct Counts {
  std::map<std::pair<std::string_view, int>, std::uint64_t> requests;  // by verb and status
  std::uint64_t refused_writes = 0;
  std::uint64_t ended_watches = 0;
  int watches = 0;

  bool operator==(const Counts&) const = default;
};

}  // namespace leasekeeper::relay
