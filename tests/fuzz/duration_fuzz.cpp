// Durations, and the times that come in Leases and annotations.
#include "base/text.h"
#include "core/clock.h"
#include "fuzz/fuzz.h"

namespace leasekeeper {
namespace {

void check(std::string_view input) {
  if (const auto duration = parse_duration(input)) {
    EXPECT(*duration >= 0s && *duration <= longest_duration);
    const auto text = format_duration(*duration);
    const auto again = parse_duration(text);
    EXPECT(again && std::chrono::abs(*again - *duration) <= 501us);
    EXPECT(format_duration(*again) == text);
  }
  if (const auto time = parse_time(input); time && *time >= WallTime()) {
    const auto text = format_time(*time);
    EXPECT(text.size() == std::string_view("2006-01-02T15:04:05.000000Z").size());
    // An offset can carry a time past the last year that is read.
    EXPECT(parse_time(text) == std::chrono::floor<std::chrono::microseconds>(*time) || text >= "2262");
  }
}

}  // namespace
}  // namespace leasekeeper

FUZZ_TARGET(leasekeeper::check)
