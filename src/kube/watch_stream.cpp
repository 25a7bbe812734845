#include "kube/watch_stream.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/json.h"
#include "base/string_tools.h"
#include "kube/lease_json.h"

namespace leasekeeper::kube {
namespace {

LeaseReply read_error(const Json& status) {
  const auto code = status["code"].integer().value_or(0);
  const auto seconds =
      std::clamp<std::int64_t>(status["details"]["retryAfterSeconds"].integer().value_or(0), 0, 3600);
  return {.outcome = code == 410   ? Outcome::conflict
                     : code == 429 ? Outcome::throttled
                                   : Outcome::failed,
          .retry_after = std::chrono::seconds(seconds),
          .error = fmt::format("the watch ended with {}: {}", code, shorten(status["message"].text(), 400))};
}

}  // namespace

bool WatchStream::take(std::string_view piece) {
  while (!failure_ && !owner_.expired()) {
    const auto end = piece.find('\n');
    line_ += piece.substr(0, end);
    if (line_.size() > longest_event) {
      failure_ = {.error = fmt::format("a watch event is over the limit of {} bytes", longest_event)};
    } else if (end == std::string_view::npos) {
      return true;
    } else {
      piece.remove_prefix(end + 1);
      if (const auto line = std::exchange(line_, {}); !trim(line).empty()) report(line);
    }
  }
  return false;
}

void WatchStream::end(LeaseReply transfer) {
  if (!failure_ && transfer.outcome == Outcome::ok && !trim(line_).empty()) {
    failure_ = {.error = "the watch ended in the middle of an event"};
  }
  watcher_.on_end(failure_.value_or(std::move(transfer)));
}

void WatchStream::report(std::string_view line) {
  const auto event = Json::parse(line);
  const auto type = event["type"].text();
  if (type == "BOOKMARK") return;
  auto record = decode_lease(event["object"]);
  if (record && (type == "ADDED" || type == "MODIFIED")) return watcher_.on_change(std::move(*record));
  if (record && type == "DELETED") return watcher_.on_delete(std::move(*record));
  failure_ = type == "ERROR" ? read_error(event["object"]) : LeaseReply{.error = not_a_lease};
}

}  // namespace leasekeeper::kube
