#include "keeper/controller_metrics.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>

#include "base/string_tools.h"

namespace leasekeeper::keeper {
namespace {

constexpr std::size_t most_hosts = 100;
constexpr std::size_t most_queues = 4096;
constexpr std::size_t longest_queue_name = 200;
constexpr double largest_exact_count = 1ULL << 53;

struct Sample {
  std::string_view labels;
  double value = 0;
};

// `name{labels} value [timestamp]`, if the line is a sample of that metric, with any prefix, and has a finite
// value.
std::optional<Sample> read_sample(std::string_view line, std::string_view metric) {
  const auto name = line.substr(0, line.find_first_of("{ \t"));
  const auto prefix = name.substr(0, name.size() - metric.size());
  if (!name.ends_with(metric) || !(prefix.empty() || prefix.ends_with('_'))) return std::nullopt;
  line.remove_prefix(name.size());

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
std::string_view label(std::string_view labels, std::string_view opening) {
  for (auto at = labels.find(opening); at != std::string_view::npos; at = labels.find(opening, at + 1)) {
    if (std::string_view("{, ").find(labels[at - 1]) == std::string_view::npos) continue;
    const auto value = labels.substr(at + opening.size());
    return value.substr(0, value.find('"'));
  }
  return "";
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
  return !too_large();
}

ControllerMetrics MetricsScanner::finish() {
  feed("\n");
  // If the controller knows the API server by another name, that is the host that it calls most.
  auto host = by_host_.find(server_);
  if (host == by_host_.end()) {
    host = std::max_element(by_host_.begin(), by_host_.end(),
                            [](const auto& a, const auto& b) { return a.second.all < b.second.all; });
  }
  if (host != by_host_.end()) metrics_.throttled_requests = host->second.throttled;
  for (auto& [name, queue] : queues_) {
    queue.name = name;
    if (queue.longest > 0 && queue.counts_finished) metrics_.busy_queues.push_back(queue);
  }
  return metrics_;
}

MetricsScanner::Queue& MetricsScanner::queue(std::string_view labels, std::string_view named_by) {
  const std::string name(shorten(label(labels, named_by), longest_queue_name));
  return queues_.size() < most_queues || queues_.contains(name) ? queues_[name] : unseen_queue_;
}

void MetricsScanner::read_line(std::string_view line) {
  if (line.size() > longest_line) return;
  if (const auto requests = read_sample(line, "rest_client_requests_total")) {
    const std::string host(label(requests->labels, R"(host=")"));
    if (by_host_.size() >= most_hosts && host != server_ && !by_host_.contains(host)) return;
    auto& [all, throttled] = by_host_[host];
    all += requests->value;
    // An eviction is a POST, and its 429 means a disruption budget.
    if (label(requests->labels, R"(code=")") == "429" && label(requests->labels, R"(method=")") != "POST")
      throttled = std::min(throttled + requests->value, largest_exact_count);
  } else if (const auto elector = read_sample(line, "leader_election_master_status")) {
    metrics_.campaigns |= !lease_.empty() && label(elector->labels, R"(name=")") == lease_;
  } else if (const auto depth = read_sample(line, "workqueue_depth")) {
    queue(depth->labels).waiting += depth->value;
  } else if (const auto work = read_sample(line, "workqueue_unfinished_work_seconds")) {
    queue(work->labels).unfinished += work->value;
  } else if (const auto workers = read_sample(line, "controller_runtime_max_concurrent_reconciles")) {
    queue(workers->labels, R"(controller=")").workers = workers->value;
  } else if (const auto done = read_sample(line, "workqueue_work_duration_seconds_count")) {
    auto& counted = queue(done->labels);
    counted.finished += done->value;
    counted.counts_finished = true;
  } else if (const auto item = read_sample(line, "workqueue_longest_running_processor_seconds")) {
    metrics_.has_work_queues = true;
    auto& longest = queue(item->labels).longest;
    longest = std::max(longest, item->value);
    const std::chrono::duration<double> seconds(std::min(item->value, to_seconds(longest_duration)));
    metrics_.longest_work_item =
        std::max(metrics_.longest_work_item, std::chrono::duration_cast<Duration>(seconds));
  }
}

}  // namespace leasekeeper::keeper
