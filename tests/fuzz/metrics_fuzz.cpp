// A page of metrics gives the same figures however it is cut, and hides none that follow it.
#include <cmath>

#include "fuzz/fuzz.h"
#include "keeper/controller_metrics.h"

namespace leasekeeper::keeper {
namespace {

void check(std::string_view input) {
  MetricsScanner whole;
  whole.feed(input);
  const auto figures = whole.finish();
  EXPECT(std::isfinite(figures.throttled_requests) && figures.throttled_requests >= 0);
  EXPECT(figures.longest_work_item >= 0s && figures.longest_work_item <= longest_duration);

  MetricsScanner cut;
  fuzz::in_pieces(input, [&](std::string_view piece) { return cut.feed(piece); });
  cut.feed("\nworkqueue_longest_running_processor_seconds{name=\"a\"} 2\n");
  const auto more = cut.finish();
  EXPECT(more.throttled_requests == figures.throttled_requests);
  EXPECT(more.longest_work_item == std::max<Duration>(figures.longest_work_item, 2s));
}

}  // namespace
}  // namespace leasekeeper::keeper

FUZZ_TARGET(leasekeeper::keeper::check)
