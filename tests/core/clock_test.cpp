#include "core/clock.h"

#include <doctest/doctest.h>

using namespace leasekeeper;

TEST_CASE("durations are read as Go reads them") {
  CHECK(parse_duration("0") == 0s);
  CHECK(parse_duration("500ms") == 500ms);
  CHECK(parse_duration("1m30s") == 90s);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration(".5s") == 500ms);
  CHECK(parse_duration("+2\u00b5s") == 2us);
}

TEST_CASE("a duration with no unit, a sign or a huge value is refused") {
  for (const std::string_view text :
       {"", "15", "s", "-1s", "1d", "1.2.3s", "1e3s", "1 s", ".s", "9000h", "1s2"}) {
    CHECK_FALSE(parse_duration(text).has_value());
  }
}

TEST_CASE("a written duration reads back the same") {
  CHECK(format_duration(90s) == "1m30s");
  CHECK(format_duration(7500ms) == "7.5s");
  CHECK(format_duration(2min) == "2m");
  for (Duration duration = 1ms; duration < 100h; duration = duration * 3 + 7ms) {
    CHECK(parse_duration(format_duration(duration)) == duration);
  }
}
