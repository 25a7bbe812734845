#include "base/text.h"

#include <doctest/doctest.h>

#include "base/json.h"

namespace leasekeeper {
namespace {

using namespace std::chrono_literals;

TEST_CASE("times are written with six digits, and read with any fraction and offset") {
  const WallTime time(1'700'000'000s + 5ms);
  CHECK(format_time(time) == "2023-11-14T22:13:20.005000Z");
  for (const char* text : {"2023-11-14T22:13:20.005Z", "2023-11-14T23:43:20.005000000000+01:30"}) {
    CHECK((parse_time(text) == time));
  }
  for (const char* text :
       {"", "2023-11-14", "2023-11-14T22:13:20", "2023-11-14T22:13:20Z ", "9999-01-01T00:00:00Z"}) {
    CHECK_FALSE(parse_time(text).has_value());
  }
}

TEST_CASE("other people's text cannot start a line or drive a terminal") {
  CHECK(printable("a\nb\x1b[2J") == "a\\x0ab\\x1b[2J");
  CHECK(printable("\u009b") == "\\xc2\\x9b");
  CHECK(printable("żółć £") == "żółć £");
}

TEST_CASE("JSON: what is missing, mistyped or too deep is absent") {
  const auto json = Json::parse(R"({"a": {"b": 1}, "c": null})");
  CHECK(json["a"]["b"].integer().value_or(0) == 1);
  CHECK_FALSE(json["a"]["b"].string().has_value());
  CHECK_FALSE(bool(json["c"]));
  CHECK_FALSE(bool(json["x"]["y"]));
  const auto nested = [](std::size_t depth) {
    return std::string(depth, '[') + "1" + std::string(depth, ']');
  };
  CHECK(bool(Json::parse(nested(Json::deepest_nesting - 1))));
  CHECK_FALSE(bool(Json::parse(nested(Json::deepest_nesting + 1))));
}

TEST_CASE("JSON: quoted text comes back the same") {
  const std::string text = "\"\\\n\x01 ż";
  CHECK(Json::parse(json_quote(text)).text() == text);
  CHECK(Json::parse(json_quote("\xff")).text() == "\ufffd");
}

}  // namespace
}  // namespace leasekeeper
