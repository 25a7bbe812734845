#include "support/wait.h"

#include <algorithm>
#include <stdexcept>
#include <thread>

#include "base/text.h"

namespace leasekeeper::support {
namespace {

[[noreturn]] void fail(const std::string& message) {
  throw std::runtime_error(format_time(std::chrono::system_clock::now()) + " " + message);
}

}  // namespace

bool within(Duration limit, const Condition& condition) {
  const Time deadline = now() + limit;
  for (Duration pause = 2ms; !condition(); pause = std::min<Duration>(2 * pause, 80ms)) {
    if (now() > deadline) return false;
    sleep_for(pause);
  }
  return true;
}

void eventually(const std::string& what, const Condition& condition, Duration limit) {
  if (!within(limit, condition)) fail("still not true after " + format_duration(limit) + ": " + what);
}

void throughout(Duration span, const std::string& what, const Condition& condition) {
  const Time start = now();
  if (within(span, [&] { return !condition(); })) {
    fail("no longer true after " + format_duration(now() - start) + ": " + what);
  }
}

void sleep_for(Duration span) { std::this_thread::sleep_for(span); }

}  // namespace leasekeeper::support
