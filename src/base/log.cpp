#include "base/log.h"

#include <spdlog/async.h>
#include <spdlog/sinks/base_sink.h>
#include <unistd.h>

#include <atomic>
#include <semaphore>

#include "base/json.h"
#include "base/loop.h"
#include "base/string_tools.h"
#include "base/text.h"

namespace leasekeeper::log {
namespace {

constexpr std::size_t queued_lines = 256;
constexpr std::size_t longest_message = 4000;

// spdlog's own stderr sink goes through stdio, whose lock would make exit() wait for a blocked write.
class StderrSink final : public spdlog::sinks::base_sink<std::mutex> {
 public:
  std::counting_semaphore<> flushed{0};

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    [[maybe_unused]] const auto written = ::write(STDERR_FILENO, line.data(), line.size());
  }
  void flush_() override { flushed.release(); }
};

struct Output {
  std::shared_ptr<StderrSink> sink = std::make_shared<StderrSink>();
  std::shared_ptr<spdlog::details::thread_pool> writer =
      std::make_shared<spdlog::details::thread_pool>(queued_lines, 1, block_all_signals);
  std::shared_ptr<spdlog::async_logger> logger = std::make_shared<spdlog::async_logger>(
      "leasekeeper", sink, writer, spdlog::async_overflow_policy::overrun_oldest);
};

std::atomic<Level> lowest_level = Level::info;
std::atomic<Format> line_format = Format::text;
std::atomic<bool> used = false;

// Never destroyed: joining the writer would hang the exit when standard error is blocked.
Output& output() {
  static Output* const instance = [] {
    auto* created = new Output;
    created->logger->set_pattern("%v");
    return created;
  }();
  return *instance;
}

std::string_view name(Level level) {
  switch (level) {
    case Level::debug: return "debug";
    case Level::info: return "info";
    case Level::warn: return "warn";
    case Level::error: return "error";
  }
  return "";
}

void flush_within(Duration patience) {
  if (!used) return;
  output().logger->flush();
  output().sink->flushed.try_acquire_for(patience);
}

}  // namespace

void configure(Level level, Format format) {
  lowest_level = level;
  line_format = format;
}

void write(Level level, std::string_view message) {
  if (level < lowest_level) return;
  used = true;
  const auto time = format_time(std::chrono::system_clock::now());
  message = shorten(message, longest_message);
  const auto line = line_format == Format::json
                        ? fmt::format(R"({{"time":"{}","level":"{}","logger":"leasekeeper","msg":{}}})", time,
                                      name(level), json_quote(message))
                        : fmt::format("{} leasekeeper {}: {}", time, name(level), printable(message));
  output().logger->log(spdlog::level::info, spdlog::string_view_t(line));
}

void flush() { flush_within(1s); }
void flush_in_haste() { flush_within(250ms); }

}  // namespace leasekeeper::log
