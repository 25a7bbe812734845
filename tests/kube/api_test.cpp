// Replies that a real API server cannot be made to give.
#include <doctest/doctest.h>

#include <csignal>

#include "kube/fixtures.h"
#include "kube/leases.h"
#include "support/files.h"
#include "support/http_server.h"
#include "support/sockets.h"
#include "support/wait.h"

namespace leasekeeper::kube {
namespace {

using support::contains;
using support::http_head;
using support::http_reply;

const std::string lease =
    R"({"kind":"Lease","metadata":{"uid":"u","resourceVersion":"7"},"spec":{"holderIdentity":"a"}})";
const CallOptions patient{support::patience};

std::string event(const std::string& type, const std::string& object = lease) {
  return R"({"type":")" + type + R"(","object":)" + object + "}\n";
}

struct Mock {
  Mock() { std::signal(SIGPIPE, SIG_IGN); }

  void serve(support::HttpServer::Handler handler) { server.emplace(port, std::move(handler)); }
  void answer(const std::string& bytes) {
    serve([bytes](const auto& /*head*/, const auto& send) { send(bytes); });
  }

  LeaseReply finish() {
    run_until(loop, [&] { return last.has_value(); });
    return *std::exchange(last, std::nullopt);
  }

  LeaseReply read(CallOptions options = patient) {
    call = client.read(options, keep);
    return finish();
  }

  LeaseReply watch(CallOptions options = patient) {
    call = client.watch(7, options,
                        {[&](const LeaseRecord& record) { seen += "changed " + record.holder + ";"; },
                         [&](const LeaseRecord& /*record*/) { seen += "deleted;"; }, keep});
    return finish();
  }

  int port = support::reserve_port();
  std::optional<support::HttpServer> server;
  Loop loop;
  ApiClient api{loop, {.server = "http://" + support::address(port)}};
  LeaseClient client{api, "ns", "l"};
  CallHandle call;
  std::string seen;
  std::optional<LeaseReply> last;
  std::function<void(LeaseReply)> keep = [this](LeaseReply reply) {
    call.reset();
    last = std::move(reply);
  };
};

TEST_CASE_FIXTURE(Mock, "api: each reply has its outcome") {
  struct Case {
    std::string reply;
    Outcome outcome;
    std::string error;
  };
  for (const auto& test : std::vector<Case>{
           {http_reply(200, lease), Outcome::ok, ""},
           {http_reply(200, "<html>"), Outcome::failed, "not a Lease"},
           {http_reply(200, std::string(100'000, '[')), Outcome::failed, "not a Lease"},
           {http_reply(200, std::string(5 << 20, ' ')), Outcome::failed, "over the limit"},
           {"nonsense\r\n\r\n", Outcome::failed, "no whole reply"},
           {http_reply(302, "moved"), Outcome::failed, "302"},
           {http_reply(401, ""), Outcome::denied, "credentials"},
           {http_reply(403, R"({"message":"why"})"), Outcome::denied, "not allowed to get leases"},
           {http_reply(404, R"({"reason":"NotFound"})"), Outcome::not_found, "404"},
           {http_reply(404, "a proxy's page"), Outcome::failed, "a proxy's page"},
           {http_reply(409, ""), Outcome::conflict, "409"},
           {http_reply(500, std::string(100'000, 'x')), Outcome::failed, "500"},
       }) {
    answer(test.reply);
    const auto reply = read();
    CAPTURE(reply.error);
    CHECK(reply.outcome == test.outcome);
    CHECK(reply.record.has_value() == (test.outcome == Outcome::ok));
    CHECK(contains(reply.error, test.error));
    CHECK(reply.error.size() < 1000);
  }
}

TEST_CASE_FIXTURE(Mock, "api: a 429 is plain text, and says when to come back") {
  answer("HTTP/1.1 429 \r\nRetry-After: 8\r\nContent-Length: 4\r\n\r\nslow");
  const auto reply = read();
  CHECK(reply.outcome == Outcome::throttled);
  CHECK(reply.retry_after == 8s);
}

TEST_CASE_FIXTURE(Mock, "api: the server is told the timeout") {
  serve([](const std::string& head, const auto& send) { send(http_reply(500, head)); });
  CHECK(contains(read({40s}).error,
                 "GET /apis/coordination.k8s.io/v1/namespaces/ns/leases/l?timeout=40000ms HTTP/1.1"));
}

TEST_CASE_FIXTURE(Mock, "api: unreachable means that nothing was sent") {
  CHECK(read().outcome == Outcome::unreachable);

  // The second request reaches a server that hangs up and stops listening. libcurl then sends it again.
  serve([](const std::string& head, const auto& send) {
    if (head.starts_with("GET")) send("HTTP/1.1 409 \r\nContent-Length: 0\r\n\r\n");
  });
  REQUIRE(read().outcome == Outcome::conflict);
  call = client.write({}, patient, keep);
  for (int turn = 0; turn < 3; ++turn) run_until(loop, [] { return true; });
  server.reset();
  CHECK(finish().outcome == Outcome::failed);
}

TEST_CASE_FIXTURE(Mock, "api: a reply that stops half-way runs into the timeout") {
  answer(http_head(200, 1000) + lease);
  const auto reply = read({300ms});
  CHECK_FALSE(reply.record);
  CHECK(contains(reply.error, "within 300ms"));
}

TEST_CASE_FIXTURE(Mock, "watch: events arrive in order, however the stream is cut") {
  const auto reply = http_reply(
      200, event("ADDED") + event("BOOKMARK", "{}") + "\r\n" + event("MODIFIED") + event("DELETED"));
  serve([&](const auto& /*head*/, const auto& send) {
    for (const char& byte : reply) send({&byte, 1});
  });
  CHECK(watch().outcome == Outcome::ok);
  CHECK(seen == "changed a;changed a;deleted;");
  server.reset();
}

TEST_CASE_FIXTURE(Mock, "watch: a bad event ends it") {
  for (const auto& stream : {event("ERROR", R"({"code":500})"), event("MODIFIED", "{}"), event("ODD"),
                             std::string("garbage\n"), std::string(5 << 20, 'x')}) {
    answer(http_reply(200, stream + event("ADDED")));
    CHECK(watch().outcome == Outcome::failed);
  }
  answer(http_reply(200, R"({"type":"ADD)"));
  CHECK(watch().outcome == Outcome::failed);
  answer(http_reply(200, event("ERROR", R"({"code":410,"message":"too old"})")));
  CHECK(watch().outcome == Outcome::conflict);
  CHECK(seen.empty());
}

TEST_CASE_FIXTURE(Mock, "watch: one that the server forgets to end is given up") {
  answer(http_head(200, 1000));
  CHECK(contains(watch({1s}).error, "within 3s"));
}

TEST_CASE_FIXTURE(Mock, "watch: dropping the handle in a callback stops all the others") {
  answer(http_reply(200, event("ADDED") + event("MODIFIED")));
  int callbacks = 0;
  CallHandle watching;
  const auto on_change = [&](const LeaseRecord& /*record*/) {
    ++callbacks;
    watching.reset();
    call = client.read(patient, keep);
  };
  watching =
      client.watch(7, patient, {on_change, on_change, [&](const LeaseReply& /*reply*/) { ++callbacks; }});
  finish();
  CHECK(callbacks == 1);
}

}  // namespace
}  // namespace leasekeeper::kube
