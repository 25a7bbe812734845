#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

// The program's own log, on standard error. Writing never blocks: if nobody reads, the oldest lines go.
// A message is always one line, whatever text it holds.
namespace leasekeeper::log {

enum class Level { debug, info, warn, error };
enum class Format { text, json };

void configure(Level level, Format format);
void write(Level level, std::string_view message);

// Each waits for queued lines, but not for long. Call one before exiting.
void flush();
void flush_in_haste();  // where a controller depends on the exit

template <typename... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::debug, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warn, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace leasekeeper::log
