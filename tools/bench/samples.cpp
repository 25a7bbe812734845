#include "bench/samples.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace leasekeeper::bench {

void Samples::add(double value) {
  const std::lock_guard lock(mutex_);
  sorted_.insert(std::upper_bound(sorted_.begin(), sorted_.end(), value), value);
}

double Samples::quantile(double fraction) const {
  const std::lock_guard lock(mutex_);
  const double place = fraction * static_cast<double>(sorted_.size() - 1);
  const auto below = static_cast<std::size_t>(place);
  return std::lerp(sorted_.at(below), sorted_.at(static_cast<std::size_t>(std::ceil(place))), place - below);
}

double Samples::mean() const {
  const std::lock_guard lock(mutex_);
  return std::reduce(sorted_.begin(), sorted_.end()) / static_cast<double>(sorted_.size());
}

std::string Samples::text(const std::string& unit) const {
  const auto middle = figure(median()) + (unit.empty() || unit == "%" ? "" : " ") + unit;
  const auto range = least() == most() ? "" : fmt::format("{} to {}, ", figure(least()), figure(most()));
  const std::lock_guard lock(mutex_);
  return fmt::format("{} ({}n={})", middle, range, sorted_.size());
}

std::string figure(double value) {
  return std::abs(value) >= 100 ? fmt::format("{:.0f}", value) : fmt::format("{:.3g}", value);
}

}  // namespace leasekeeper::bench
