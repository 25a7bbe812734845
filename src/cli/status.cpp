#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "base/text.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/fleet.h"
#include "cli/terminal.h"
#include "kube/pods.h"

namespace leasekeeper::cli {
namespace {

constexpr std::size_t most_events = 10;
constexpr Duration watch_interval = 1s;

// The times are in whole seconds. Within one, the versions give the order.
bool is_earlier(const PastEvent& a, const PastEvent& b) {
  return std::forward_as_tuple(a.time, a.version.size(), a.version) <
         std::forward_as_tuple(b.time, b.version.size(), b.version);
}

class StatusView {
 public:
  explicit StatusView(const Arguments& arguments)
      : lease_(arguments.given("lease") ? read_lease_name(arguments) : ""),
        as_json_(arguments.text("output") == "json"),
        session_(kube::load_cluster(read_cluster_choice(arguments))),
        pod_namespace_(read_pod_namespace(arguments, session_)),
        status_{.namespace_name = arguments.is_on("all-namespaces") ? "" : session_.namespace_name(),
                .of_one_lease = !lease_.empty()} {}

  void print_once() {
    if (const auto error = fetch_leases(); !error.empty()) throw std::runtime_error(error);
    show(render());
  }

  // It polls, because a Lease that expires sends no event, and `get` is all that some users have.
  [[noreturn]] void follow() {
    print_once();
    for (auto shown = gist(status_);;) {
      session_.sleep(watch_interval);
      const auto error = fetch_leases();
      const auto news = error.empty() ? gist(status_) : error;
      if (std::exchange(shown, news) == news) continue;
      if (error.empty()) {
        show((as_json_ ? "" : "\n") + render());
      } else {
        fmt::print(stderr, "leasekeeper: {}\n", printable(error));
      }
    }
  }

 private:
  std::string where_pods_are() const { return status_.namespace_name.empty() ? "" : pod_namespace_; }

  // Returns what went wrong.
  std::string fetch_leases() {
    status_.leases.clear();
    if (status_.of_one_lease) {
      const auto reply = session_.read_lease(lease_);
      if (reply.record) status_.leases.push_back({status_.namespace_name, lease_, *reply.record});
      find_watched(session_, pod_namespace_, status_.leases);
      return reply.error;
    }
    auto error = list_leases(session_, status_.namespace_name, status_.leases);
    find_watched(session_, where_pods_are(), status_.leases);
    if (error.empty() && status_.namespace_name.empty()) {
      keep_elections(status_.leases);
      count_replicas(session_, "", status_.leases);
    }
    return error;
  }

  void fetch_events() {
    auto& events = status_.events;
    events.clear();
    const auto keep_if_recent = [&](const Json& item) {
      PastEvent event{.time = item["lastTimestamp"].text(),
                      .version = item["metadata"]["resourceVersion"].text(),
                      .type = item["type"].text(),
                      .object = item["involvedObject"]["name"].text(),
                      .reason = item["reason"].text(),
                      .message = item["message"].text(),
                      .interruptions = Interruption::read(facts_of(item))};
      const auto place = std::upper_bound(events.begin(), events.end(), event, is_earlier);
      events.insert(place, std::move(event));
      if (events.size() > most_events) events.erase(events.begin());
    };
    status_.events_error = session_.list(
        kube::event_list_request(pod_namespace_, status_.namespace_name, lease_), keep_if_recent);
  }

  std::string render() {
    if (status_.of_one_lease) {
      fetch_events();
    } else if (!as_json_) {
      status_.other_findings = find_other_findings(session_, where_pods_are(), status_.leases);
    }
    return as_json_ ? as_json(status_) : as_table(status_);
  }

  std::string lease_;  // empty: all
  bool as_json_;
  Session session_;
  std::string pod_namespace_;
  Status status_;
};

int status(const Arguments& arguments) {
  refuse_operands(arguments);
  if (arguments.is_on("all-namespaces") && arguments.given("lease"))
    arguments.reject("lease", "-A shows every Lease: give one of the two");
  const bool watch = arguments.is_on("watch");
  StatusView view(arguments);
  try {
    if (watch) view.follow();
  } catch (const Interrupted&) {
    return 0;  // the way a watch ends
  }
  view.print_once();
  return 0;
}

}  // namespace

Command status_command() {
  return {"status", "[--lease NAME | -A] [FLAGS]",
          "Show who leads; without --lease, for every Lease in the namespace",
          with_cluster_flags({{"output", "table|json", "table", "The format", 'o'},
                              {"watch", "", "", "Print it again whenever it changes", 'w'},
                              all_namespaces_flag(),
                              pod_namespace_flag()}),
          status};
}

}  // namespace leasekeeper::cli
