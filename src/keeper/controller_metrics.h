#pragma once

#include <string>
#include <string_view>

#include "core/step.h"

namespace leasekeeper::keeper {

// Picks two figures out of a page of Prometheus text as it streams past, in constant memory.
class MetricsScanner {
 public:
  static constexpr std::size_t largest_page = 256 << 20;
  static constexpr std::size_t longest_line = 4096;  // a longer one is skipped

  bool feed(std::string_view bytes);  // false once the page is too large
  ControllerMetrics finish();

 private:
  void read_line(std::string_view line);

  ControllerMetrics metrics_;
  std::string unfinished_;
  std::size_t size_ = 0;
};

}  // namespace leasekeeper::keeper
