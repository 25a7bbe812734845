// A message between the keeper and the shim survives being sent on, and its times are safe to add to.
#include "fuzz/fuzz.h"
#include "process/protocol.h"

namespace leasekeeper::process {
namespace {

bool is_sane(Time time) { return time == long_ago || (time > Time() && time < never); }
bool is_sane(Duration duration) { return duration >= 0s && duration <= longest_duration; }

void check(std::string_view input) {
  const auto message = decode(input);
  if (!message) return;
  const auto text = encode(*message);
  const auto again = decode(text);
  EXPECT(again && encode(*again) == text);

  if (const auto* order = std::get_if<DesiredState>(&*message)) {
    EXPECT(*order == std::get<DesiredState>(*again));
    EXPECT(is_sane(order->permit.until) && is_sane(order->permit.backstop_at));
  } else if (const auto* report = std::get_if<Report>(&*message)) {
    EXPECT(*report == std::get<Report>(*again));
    EXPECT(is_sane(report->until) && is_sane(report->started_at));
  } else {
    const auto& guard = std::get<Setup>(*message).guard;
    EXPECT(is_sane(guard.stop_timeout) && is_sane(guard.max_outage) && is_sane(guard.pause_notice));
  }
}

}  // namespace
}  // namespace leasekeeper::process

FUZZ_TARGET(leasekeeper::process::check)
