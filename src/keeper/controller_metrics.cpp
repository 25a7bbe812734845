#include "keeper/controller_metrics.h"

#include <charconv>
#include <cmath>
#include <optional>

namespace leasekeeper::keeper {
namespace {

struct Sample {
  std::string_view labels;
  double value = 0;
};

// `name{labels} value [timestamp]`, if the line is a sample of that metric with a finite value.
std::optional<Sample> read_sample(std::string_view line, std::string_view metric) {
  if (!line.starts_with(metric)) return std::nullopt;
  line.remove_prefix(metric.size());

  Sample sample;
  if (line.starts_with('{')) {
    sample.labels = line.substr(0, line.rfind('}') + 1);
    line.remove_prefix(sample.labels.size());
  }
  const auto value = line.find_first_not_of(" \t");
  if (value == 0 || value == std::string_view::npos) return std::nullopt;
  const auto result = std::from_chars(line.begin() + value, line.end(), sample.value);
  if (result.ec != std::errc{} || !std::isfinite(sample.value) || sample.value < 0) return std::nullopt;
  return sample;
}

// A quote inside a label's value is escaped, so this cannot match there.
bool is_throttled(std::string_view labels) {
  const auto at = labels.find(R"(code="429")");
  return at != std::string_view::npos &&
         std::string_view("{, ").find(labels[at - 1]) != std::string_view::npos;
}

}  // namespace

bool MetricsScanner::feed(std::string_view bytes) {
  size_ += bytes.size();
  for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
    const auto piece = bytes.substr(0, std::min(end, longest_line + 1));
    read_line(unfinished_.empty() ? piece : unfinished_ += piece);
    unfinished_.clear();
    bytes.remove_prefix(end + 1);
  }
  if (unfinished_.size() <= longest_line) unfinished_ += bytes.substr(0, longest_line + 1);
  return size_ <= largest_page;
}

ControllerMetrics MetricsScanner::finish() {
  feed("\n");
  return metrics_;
}

void MetricsScanner::read_line(std::string_view line) {
  if (line.size() > longest_line) return;
  if (const auto requests = read_sample(line, "rest_client_requests_total")) {
    constexpr double largest_exact_count = 1ULL << 53;
    if (!is_throttled(requests->labels)) return;
    metrics_.throttled_requests =
        std::min(metrics_.throttled_requests + requests->value, largest_exact_count);
  } else if (const auto item = read_sample(line, "workqueue_longest_running_processor_seconds")) {
    const std::chrono::duration<double> seconds(std::min(item->value, to_seconds(longest_duration)));
    metrics_.longest_work_item =
        std::max(metrics_.longest_work_item, std::chrono::duration_cast<Duration>(seconds));
  }
}

}  // namespace leasekeeper::keeper
