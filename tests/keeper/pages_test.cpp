// The pages that the keeper serves, and the controller's page of metrics that it reads.
#include <doctest/doctest.h>

#include "base/json.h"
#include "keeper/controller_metrics.h"
#include "keeper/routes.h"
#include "support/files.h"

namespace leasekeeper::keeper {
namespace {

using support::contains;
using Kind = Decision::Kind;

struct Routes {
  Page get(std::string_view path) { return route(path, {options, lease, status, journal, metrics}); }

  Options options{.settings = {.lease = "name"}};
  LeaseName lease{"ns", "name"};
  Status status;
  Journal journal;
  Metrics metrics;
};

TEST_CASE_FIXTURE(Routes, "routes: a paused holder is alive but is neither ready nor the leader") {
  status = {.leader = true, .state = ControllerState::paused};
  CHECK(get("/healthz").status == 200);
  CHECK(get("/readyz").status == 503);
  CHECK(get("/leader").status == 503);
  CHECK(get("/").body == "{\"name\":\"\"}\n");
  CHECK(Json::parse(get("/status").body)["role"].text() == "paused");
  CHECK(contains(get("/metrics").body, "\nleader_election_master_status{name=\"name\"} 0\n"));

  status.leading = status.ready = true;
  CHECK(get("/readyz").status == 200);
  CHECK(get("/leader").status == 200);
  for (const auto* path : {"", "/leader/", "/../etc/passwd"}) CHECK(get(path).status == 404);
}

TEST_CASE_FIXTURE(Routes, "routes: other people's text stays text and only recent decisions are kept") {
  log::configure(log::Level::error, log::Format::text);
  status.holder = "\"},\n\xff";
  for (int count = 1; count <= 60; ++count)
    journal.record({Kind::stuck, status.holder + std::to_string(count)});
  log::configure(log::Level::info, log::Format::text);

  CHECK(Json::parse(get("/").body)["name"].text() == "\"},\n\ufffd");
  const auto decisions = Json::parse(get("/status").body)["decisions"].items();
  REQUIRE(decisions.size() == Journal::remembered);
  CHECK(decisions.back()["decision"].text() == "Stuck");
  CHECK(decisions.back()["reason"].text() == "\"},\n\ufffd60");
}

TEST_CASE_FIXTURE(Routes, "routes: counters start at zero and an election is no restart") {
  metrics.count({Kind::started, "", "elected"});
  metrics.count({Kind::started, "", "stuck"});
  metrics.count({Kind::paused, "", "deadline"});
  metrics.count_call("write", 30ms, Outcome::throttled);
  metrics.count_call("write", 0ms, Outcome::unreachable);
  status.controller_throttled = 5;
  get("/metrics");
  const auto page = get("/metrics").body;
  for (const std::string sample : {
           R"(restarts_total{lease="ns/name",reason="stuck"} 1)",
           R"(restarts_total{lease="ns/name",reason="crashed"} 0)",
           R"(pauses_total{lease="ns/name",reason="deadline"} 1)",
           R"(api_throttled_total{lease="ns/name",source="keeper"} 1)",
           R"(api_throttled_total{lease="ns/name",source="controller"} 5)",
           R"(api_errors_total{lease="ns/name"} 1)",
           R"(api_request_duration_seconds_count{lease="ns/name",call="write"} 1)",
       }) {
    CHECK_MESSAGE(contains(page, "\nleasekeeper_" + sample + "\n"), sample);
  }
  CHECK(Json::parse(get("/status").body)["controller"]["restarts"].integer() == 1);
}

ControllerMetrics scan(std::string_view page, std::size_t piece = std::string_view::npos) {
  MetricsScanner scanner;
  for (; !page.empty(); page.remove_prefix(std::min(piece, page.size()))) scanner.feed(page.substr(0, piece));
  return scanner.finish();
}

TEST_CASE("controller metrics: 429s are summed and the longest item is found however the page arrives") {
  const std::string page = R"(# HELP rest_client_requests_total code="429" 1000
rest_client_requests_total{code="200",host="a",method="GET"} 429
rest_client_requests_total{code="429",host="a",method="GET"} 3
rest_client_requests_total{host="a",note="} 7",code="429"} 1.2e+01 1700000000000
rest_client_requests_total{code="429",host="other"} 100
rest_client_requests_total{code="429",host="a",method="POST"} 100
my_rest_client_requests_total{code="429",host="a"}	5)"
                           "\r\n"
                           R"(workqueue_longest_running_processor_seconds{name="b"} 0.25
workqueue_longest_running_processor_seconds 0.5
workqueue_longest_running_processor_seconds{name="no end of line"} 90.5)";
  for (std::size_t piece = 1; piece <= page.size(); ++piece) {
    const auto found = scan(page, piece);
    CHECK(found.throttled_requests == 20);
    CHECK(found.longest_work_item == 90500ms);
  }
}

TEST_CASE("controller metrics: a busy queue has its waiting items, its workers and its progress read") {
  const auto found = scan(R"(workqueue_depth{name="a",priority="-100"} 2
workqueue_depth{name="a",priority="0"} 0
workqueue_depth{name="empty"} 0
workqueue_depth{name="standby"} 9
workqueue_longest_running_processor_seconds{name="a"} 1
workqueue_longest_running_processor_seconds{name="empty"} 900
workqueue_longest_running_processor_seconds{name="standby"} 0
workqueue_unfinished_work_seconds{name="a"} 1.5
controller_runtime_max_concurrent_reconciles{controller="a"} 4
workqueue_work_duration_seconds_count{name="a"} 7
workqueue_work_duration_seconds_count{name="empty"} 1
workqueue_work_duration_seconds_count{name="standby"} 0
)",
                          100);
  REQUIRE(found.busy_queues.size() == 2);
  const auto& queue = found.busy_queues[0];
  CHECK(std::tie(queue.name, queue.finished, queue.waiting, queue.unfinished, queue.workers) ==
        std::tuple("a", 7, 2, 1.5, 4));
  CHECK(found.busy_queues[1].waiting == 0);
}

TEST_CASE("controller metrics: what only looks like those metrics raises no alarm") {
  const std::string item = "workqueue_longest_running_processor_seconds";
  const std::string requests = "rest_client_requests_total";
  for (const std::string& line :
       {item + " NaN", item + " +Inf", item + " -5", item + " 1e999", item, item + "{ 5", item + "_sum 5",
        item + "5", "my" + item + " 5", requests + " 5", requests + R"({status_code="429"} 5)",
        requests + R"({host=",code=\"429\""} 5)",
        item + "{name=\"" + std::string(MetricsScanner::longest_line, 'x') + "\"} 5"}) {
    for (const std::size_t piece : {1, 7, 100'000}) {
      const auto found = scan(line + "\n", piece);
      CHECK_MESSAGE((found.throttled_requests == 0 && found.longest_work_item == 0s), line);
    }
  }
  CHECK(scan(item + " 1e300").longest_work_item == longest_duration);
}

TEST_CASE(
    "controller metrics: the API server's host counts, a prefix is allowed, and an elector on our Lease "
    "shows") {
  MetricsScanner scanner("api:443", "ours");
  scanner.feed(R"(rest_client_requests_total{code="429",host="busy:443"} 100
rest_client_requests_total{code="429",host="api:443"} 2
leader_election_master_status{name="ours"} 0
my_workqueue_longest_running_processor_seconds 5)");
  const auto found = scanner.finish();
  CHECK(found.throttled_requests == 2);
  CHECK(found.longest_work_item == 5s);
  CHECK(found.campaigns);
  CHECK_FALSE(scan(R"(leader_election_master_status{name="other"} 1)").campaigns);
}

TEST_CASE("controller metrics: a page with no end is refused at the limit") {
  MetricsScanner scanner;
  const std::string megabyte(1 << 20, 'x');
  std::size_t accepted = 0;
  while (accepted <= MetricsScanner::largest_page && scanner.feed(megabyte)) accepted += megabyte.size();
  CHECK(accepted == MetricsScanner::largest_page);
}

}  // namespace
}  // namespace leasekeeper::keeper
