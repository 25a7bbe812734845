#include "support/controller/reconciler.h"

#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "base/text.h"
#include "support/api.h"
#include "support/wait.h"

namespace leasekeeper::support {
namespace {

constexpr Duration retry_period = 250ms;
constexpr Duration renew_deadline = 3s;

class Reconciler {
 public:
  Reconciler(const Orders& orders, Note note)
      : orders_(orders),
        note_(std::move(note)),
        api_(orders.get("api")),
        leading_(orders.get("elect").empty()) {}

  void reconcile() {
    const auto flaw = orders_.get("watch");
    while (flaw != "starts-early" && !leading_) sleep_for(retry_period);
    const auto finished = [&] { return flaw == "not-restarted" && lost_; };
    while (!finished()) {
      if (list_and_watch(finished) && flaw == "never-reconnects") break;
      sleep_for(retry_period);
    }
    note_("idle");
  }

  void campaign() {
    for (Time renewed = long_ago;; sleep_for(retry_period)) {
      if (acquire_or_renew()) renewed = now();
      const bool leading = now() - renewed < renew_deadline;
      if (leading_.exchange(leading) == leading) continue;
      if (!leading) lost_ = true;
      note_(leading ? "leading" : "lost");
      fmt::print(stderr, "{} leader lease\n", leading ? "Acquired" : "Lost");
    }
  }

 private:
  Request request(const std::string& method, const std::string& path, const std::string& body = "") const {
    Request request = api_.request(method, path, body);
    request.url = orders_.get("server") + path;
    request.timeout = renew_deadline;
    return request;
  }

  // False if it did not get as far as the watch.
  bool list_and_watch(const Condition& finished) {
    const auto path = fmt::format("/api/v1/namespaces/{}/configmaps", orders_.get("namespace"));
    const Response list = fetch(request("GET", path));
    if (!list.ok()) return false;
    for (const auto& item : list.json()["items"].items()) handle(item);
    Request watch = request(
        "GET", path + "?watch=1&resourceVersion=" + list.json()["metadata"]["resourceVersion"].text());
    watch.timeout = 1h;
    watch.give_up = finished;
    watch.on_each_line = [this](std::string_view line) { handle(Json::parse(line)["object"]); };
    fetch(watch);
    return true;
  }

  void handle(const Json& object) const {
    note_((leading_ ? "handled:" : "dropped:") + object["metadata"]["name"].text());
  }

  bool acquire_or_renew() {
    const auto path = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}",
                                  orders_.get("namespace"), orders_.get("elect"));
    const Response current = fetch(request("GET", path));
    if (!current.ok() && current.status != 404) return false;
    const Json spec = current.json()["spec"];
    const auto version = current.json()["metadata"]["resourceVersion"].text();
    if (std::exchange(seen_version_, version) != version) seen_at_ = now();
    const bool expired = now() > seen_at_ + 1s * spec["leaseDurationSeconds"].integer().value_or(0);
    if (spec["holderIdentity"].text() != identity_ && !expired) return false;
    const auto lease =
        fmt::format(R"({{"metadata":{{"name":"{}","resourceVersion":"{}"}},
        "spec":{{"holderIdentity":"{}","leaseDurationSeconds":4,"renewTime":"{}"}}}})",
                    orders_.get("elect"), version, identity_, format_time(std::chrono::system_clock::now()));
    return fetch(request("PUT", path, lease)).ok();
  }

  const Orders& orders_;
  const Note note_;
  const Api api_;
  const std::string identity_ = make_uuid();
  std::atomic<bool> leading_;
  std::atomic<bool> lost_ = false;
  std::string seen_version_;
  Time seen_at_ = long_ago;
};

}  // namespace

void start_reconciler(const Orders& orders, const Note& note) {
  const auto reconciler = std::make_shared<Reconciler>(orders, note);
  std::thread(&Reconciler::reconcile, reconciler).detach();
  if (!orders.get("elect").empty()) std::thread(&Reconciler::campaign, reconciler).detach();
}

}  // namespace leasekeeper::support
