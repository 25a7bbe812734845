#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/events.h"

namespace leasekeeper::keeper {

// Picks a few figures out of a page of Prometheus text as it streams past, in constant memory.
class MetricsScanner {
 public:
  static constexpr std::size_t largest_page = 256 << 20;
  static constexpr std::size_t longest_line = 4096;  // a longer one is skipped

  // `server` is the API server's HOST:PORT.
  explicit MetricsScanner(std::string server = "", std::string lease = "")
      : server_(std::move(server)), lease_(std::move(lease)) {}

  bool feed(std::string_view bytes);  // false once the page is too large
  bool too_large() const { return size_ > largest_page; }
  ControllerMetrics finish();

 private:
  struct Requests {
    double all = 0;
    double throttled = 0;
  };

  struct Queue : ControllerMetrics::WorkQueue {
    bool counts_finished = false;
  };

  Queue& queue(std::string_view labels, std::string_view named_by = R"(name=")");
  void read_line(std::string_view line);

  std::string server_;
  std::string lease_;
  std::map<std::string, Requests> by_host_;
  std::map<std::string, Queue> queues_;
  Queue unseen_queue_;  // stands in for those past the limit
  ControllerMetrics metrics_{.has_work_queues = false};
  std::string unfinished_;
  std::size_t size_ = 0;
};

}  // namespace leasekeeper::keeper
