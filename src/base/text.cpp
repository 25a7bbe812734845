#include "base/text.h"

#include <fmt/chrono.h>

#include <ctime>

#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace leasekeeper {

std::string format_time(WallTime time) {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(time);
  return fmt::format("{:%FT%T}.{:06}Z", fmt::gmtime(std::chrono::system_clock::to_time_t(seconds)),
                     (time - seconds) / std::chrono::microseconds(1));
}

std::optional<WallTime> parse_time(std::string_view text) {
  constexpr int last_year_of_the_clock = 2261 - 1900;
  const std::string terminated(text);
  std::tm fields{};
  const char* rest = ::strptime(terminated.c_str(), "%Y-%m-%dT%H:%M:%S", &fields);
  if (rest == nullptr || fields.tm_year < 0 || fields.tm_year > last_year_of_the_clock) return std::nullopt;

  std::chrono::nanoseconds fraction{};
  if (*rest == '.') {
    std::chrono::nanoseconds place = std::chrono::seconds(1);
    for (++rest; *rest >= '0' && *rest <= '9'; ++rest) fraction += (*rest - '0') * (place /= 10);
  }
  rest = ::strptime(rest, "%z", &fields);
  if (rest == nullptr || *rest != '\0') return std::nullopt;

  const auto offset = fields.tm_gmtoff;
  return std::chrono::system_clock::from_time_t(::timegm(&fields) - offset) + fraction;
}

std::string printable(std::string_view text) {
  std::string result;
  for (const unsigned char byte : text) {
    if (byte < 0x20 || byte == 0x7f) {
      result += fmt::format("\\x{:02x}", byte);
    } else if (byte >= 0x80 && byte < 0xa0 && result.ends_with('\xc2')) {
      // U+0080 to U+009F, which terminals obey too.
      result.pop_back();
      result += fmt::format("\\xc2\\x{:02x}", byte);
    } else {
      result += static_cast<char>(byte);
    }
  }
  return result;
}

std::string make_uuid() { return boost::uuids::to_string(boost::uuids::random_generator()()); }

}  // namespace leasekeeper
