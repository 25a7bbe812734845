#include "core/clock.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

namespace leasekeeper {
namespace {

constexpr std::string_view digits = "0123456789.";

std::optional<Duration> parse_unit(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, Duration>, 8> units{{
      {"ns", 1ns},
      {"us", 1us},
      {"\u00b5s", 1us},
      {"\u03bcs", 1us},
      {"ms", 1ms},
      {"s", 1s},
      {"m", 1min},
      {"h", 1h},
  }};
  for (const auto& [spelling, unit] : units) {
    if (spelling == name) return unit;
  }
  return std::nullopt;
}

std::string_view take(std::string_view& text, std::size_t count) {
  const auto taken = text.substr(0, count);
  text.remove_prefix(taken.size());
  return taken;
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  if (text == "0") return Duration::zero();
  if (text.empty()) return std::nullopt;

  double total = 0;
  while (!text.empty()) {
    const auto number = take(text, text.find_first_not_of(digits));
    const auto unit = parse_unit(take(text, text.find_first_of(digits)));
    double value = 0;
    const auto [end, error] = std::from_chars(number.begin(), number.end(), value);
    if (!unit || error != std::errc{} || end != number.end()) return std::nullopt;
    total += value * static_cast<double>(unit->count());
  }
  if (total > static_cast<double>(longest_duration.count())) return std::nullopt;
  return Duration{std::llround(total)};
}

std::string format_duration(Duration duration) {
  if (duration < 0s) return "-" + format_duration(-duration);
  if (duration == 0s) return "0s";
  if (duration < 1us) return std::to_string(duration.count()) + "ns";
  if (duration < 1ms) return std::to_string(duration / 1us) + "us";

  const auto rounded = std::chrono::round<std::chrono::milliseconds>(duration);
  if (rounded < 1s) return std::to_string(rounded.count()) + "ms";

  std::string text;
  if (rounded >= 1h) text += std::to_string(rounded / 1h) + "h";
  if (rounded % 1h >= 1min) text += std::to_string(rounded % 1h / 1min) + "m";
  if (rounded % 1min == 0s) return text;

  text += std::to_string(rounded % 1min / 1s);
  if (const auto thousandths = (rounded % 1s).count(); thousandths != 0) {
    const auto fraction = std::to_string(1000 + thousandths);
    text += "." + fraction.substr(1, fraction.find_last_not_of('0'));
  }
  return text + "s";
}

}  // namespace leasekeeper
