#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "core/clock.h"

namespace leasekeeper::bench {

// Any thread may add to it.
class Samples {
 public:
  void add(double value);
  void add(Duration value) { add(1000 * to_seconds(value)); }  // in milliseconds

  double quantile(double fraction) const;
  double median() const { return quantile(0.5); }
  double mean() const;
  double least() const { return quantile(0); }
  double most() const { return quantile(1); }

  std::string text(const std::string& unit = "") const;  // "5.1 ms (4.2 to 9.8, n=30)"

 private:
  mutable std::mutex mutex_;
  std::vector<double> sorted_;
};

// Three significant digits, or all of those before the point.
std::string figure(double value);

}  // namespace leasekeeper::bench
