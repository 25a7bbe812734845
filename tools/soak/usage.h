#pragma once

#include <sys/types.h>

#include <vector>

namespace leasekeeper::soak {

struct Usage {
  long memory_kib = 0;  // anonymous and resident: the heap and the stacks
  long descriptors = 0;
};

// One process's usage over a run.
class UsageTrend {
 public:
  void sample(pid_t pid);  // once a second

  // The least of each in the second quarter of the run, once it has warmed up, and in the last. A leak raises
  // the least, and a burst of raced requests does not.
  Usage early() const { return least_in_quarter(1); }
  Usage late() const { return least_in_quarter(3); }
  Usage peak() const;

  // Allows for a pool of idle connections that is empty at one time and full at the other.
  bool is_flat() const;

  // In less than five minutes the heap is still growing to hold the first bursts.
  bool is_long_enough() const { return samples_.size() >= 300; }

 private:
  Usage least_in_quarter(std::size_t quarter) const;

  std::vector<Usage> samples_;
};

}  // namespace leasekeeper::soak
