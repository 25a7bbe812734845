#include "soak/usage.h"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "support/process.h"

namespace leasekeeper::soak {
namespace {

constexpr Usage allowance{.memory_kib = 512, .descriptors = 12};

}  // namespace

void UsageTrend::sample(pid_t pid) {
  const std::filesystem::directory_iterator descriptors(fmt::format("/proc/{}/fd", pid));
  samples_.push_back({support::memory_kib(pid, "status", "RssAnon"), std::distance(descriptors, {})});
}

Usage UsageTrend::least_in_quarter(std::size_t quarter) const {
  if (samples_.empty()) return {};
  const std::size_t first = samples_.size() * quarter / 4;
  Usage least = samples_[first];
  for (std::size_t i = first; i < samples_.size() * (quarter + 1) / 4; ++i) {
    least = {std::min(least.memory_kib, samples_[i].memory_kib),
             std::min(least.descriptors, samples_[i].descriptors)};
  }
  return least;
}

Usage UsageTrend::peak() const {
  Usage most;
  for (const auto& [memory_kib, descriptors] : samples_) {
    most = {std::max(most.memory_kib, memory_kib), std::max(most.descriptors, descriptors)};
  }
  return most;
}

bool UsageTrend::is_flat() const {
  return late().memory_kib - early().memory_kib <= allowance.memory_kib &&
         late().descriptors - early().descriptors <= allowance.descriptors;
}

}  // namespace leasekeeper::soak
