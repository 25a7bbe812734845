// The relay by itself, before a server that does what a real one cannot be made to.
#include "relay/relay.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <array>
#include <csignal>
#include <list>
#include <mutex>
#include <random>

#include "kube/fixtures.h"
#include "relay/budget.h"
#include "relay/certificate.h"
#include "support/files.h"
#include "support/http2.h"
#include "support/proxy.h"
#include "support/tls_client.h"

namespace leasekeeper::relay {
namespace {

using support::contains;
using support::eventually;
using support::Http2Client;
using support::Http2Server;
using support::TlsClient;
using Act = Http2Server::Act;
using Reading = Http2Client::Reading;

const std::string watch = "/api/v1/pods?watch=1";
const std::string last_chunk = "0\r\n\r\n";

// The server does what the end of the path names. With "once" in the path, it does so only the first time.
class Rig {
 public:
  explicit Rig(unsigned most_streams = 100, std::optional<WriteGate> gate = WriteGate{.admit_until = never}) {
    std::signal(SIGPIPE, SIG_IGN);
    const auto files = make_certificate("127.0.0.1");
    certificate = {sandbox_.write("crt", files.certificate), sandbox_.write("key", files.key)};
    server.emplace(
        server_port, [this](const auto&, const auto& path) { return act_on(path); }, certificate,
        most_streams);
    Fd listener = support::listen_on(port);
    ::fcntl(listener.get(), F_SETFL, O_NONBLOCK);
    route = {.server = "https://" + support::address(server_port), .tls = {files.authority}};
    relay.emplace(loop_, std::move(listener), files, route,
                  Relay::Listener{[this](const Event& event) {
                                    if (std::holds_alternative<WritesDrained>(event)) drained = true;
                                  },
                                  [](const Counts&) {}});
    if (gate) relay->perform(*gate);
    thread_ = std::jthread([this] { loop_.run(); });
  }

  ~Rig() {
    loop_.post([this] { loop_.stop(); });
    thread_.join();
    relay.reset();
    server.reset();
  }

  int arrived(const std::string& path) {
    const std::lock_guard lock(mutex_);
    return arrived_[path];
  }

  // In HTTP/1.1, up to `end`.
  std::string ask(const std::string& method, const std::string& path, const std::string& end,
                  const std::string& body = "") const {
    return TlsClient(port)
        .send(fmt::format("{} {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", method, path, body.size(), body))
        .read_until(end);
  }

  const int port = support::reserve_port();
  const int server_port = support::reserve_port();
  Route route;
  support::Certificate certificate;
  std::optional<Http2Server> server;
  std::optional<Relay> relay;
  std::atomic<bool> drained = false;

 private:
  Act act_on(const std::string& path) {
    static const std::map<std::string, Act> acts = {{"hang", Act::hang},     {"watch=1", Act::watch},
                                                    {"flood", Act::flood},   {"break", Act::break_off},
                                                    {"refuse", Act::refuse}, {"go-away", Act::go_away},
                                                    {"close", Act::hang_up}, {"go-deaf", Act::go_deaf}};
    const std::lock_guard lock(mutex_);
    if (++arrived_[path] > 1 && contains(path, "once")) return Act::echo;
    for (const auto& [name, act] : acts) {
      if (path.ends_with(name)) return act;
    }
    return Act::echo;
  }

  kube::Sandbox sandbox_;
  Loop loop_;
  std::jthread thread_;
  std::mutex mutex_;
  std::map<std::string, int> arrived_;
};

TEST_CASE("relay: bodies larger than every window pass whole, in both versions of HTTP") {
  Rig rig;
  std::string body;
  for (int number = 0; body.size() < 3'000'000; ++number) body += std::to_string(number) + ' ';
  CHECK((Http2Client(rig.port).fetch("POST", "/echo", body).body == body));
  CHECK(rig.ask("POST", "/echo", "the end\r\n" + last_chunk, body.substr(0, 300'000) + " the end").size() >
        300'000);
  CHECK(rig.server->connections == 1);
}

TEST_CASE("relay: an HTTP/1.1 client gets a reason phrase, and its requests are answered in order") {
  Rig rig;
  const auto replies = TlsClient(rig.port)
                           .send(
                               "PUT /a HTTP/1.1\r\nContent-Length: 5\r\nTE: gzip\r\n\r\nfirst"
                               "PUT /b HTTP/1.1\r\nContent-Length: 6\r\nConnection: close\r\n\r\nsecond")
                           .read_until();
  CHECK(replies.starts_with("HTTP/1.1 200 OK\r\n"));
  CHECK(replies.find("first") < replies.find("second"));
  CHECK(replies.ends_with("second\r\n" + last_chunk));
}

TEST_CASE("relay: a head that is too long is refused, and its connection goes on") {
  Rig rig;
  Http2Client client(rig.port);
  const std::string long_value(30'000, 'x');
  const auto& reply =
      client.send("GET", "/", "", Reading::keep, {{"a", long_value}, {"b", long_value}, {"c", long_value}});
  client.await([&] { return reply.over; });
  CHECK(reply.status == 431);
  CHECK(client.fetch("GET", "/").status == 200);
}

TEST_CASE("relay: another connection is opened only at the server's limit of streams") {
  Rig rig(10);
  Http2Client client(rig.port);
  client.fetch("GET", "/settings");
  for (int count = 0; count < 30; ++count) {
    const auto& reply = client.send("GET", watch);
    client.await([&] { return reply.received > 0; });
  }
  CHECK(rig.server->connections == 3);
}

TEST_CASE("relay: a stream that is not read holds the server back, and stalls no other") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& unread = client.send("GET", "/flood", "", Reading::never);
  const auto& read = client.send("GET", "/flood", "", Reading::discard);
  client.await([&] { return read.received > 50'000'000; });
  CHECK(client.fetch("GET", "/").status == 200);
  CHECK(rig.server->flooded - read.received < 6'000'000);
  CHECK_FALSE(unread.over);
  CHECK(rig.server->connections == 1);
}

TEST_CASE("relay: a request that its client gives up is given up at the server") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& reply = client.send("GET", watch);
  std::optional<TlsClient> other(rig.port);
  other->send("GET " + watch + " HTTP/1.1\r\n\r\n").read_until("{}");
  client.await([&] { return reply.received > 0; });
  REQUIRE(rig.server->open_streams == 2);
  client.cancel(reply);
  other.reset();
  client.await([&] { return rig.server->open_streams == 0; });
  CHECK(rig.server->open_connections == 1);
}

TEST_CASE("relay: a reply that the server breaks off is not taken for a whole one") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& reply = client.fetch("GET", "/break");
  CHECK(reply.body == "{}\n");
  CHECK_FALSE(reply.complete);
  CHECK(rig.ask("GET", "/break", last_chunk).ends_with("{}\n\r\n"));
  CHECK(client.fetch("GET", "/").status == 200);
}

TEST_CASE("relay: what the server declines is sent again, and its other streams go on") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& neighbour = client.send("GET", watch);
  client.await([&] { return neighbour.received > 0; });
  for (const std::string act : {"refuse", "go-away"}) {
    CHECK(client.fetch("POST", "/once/2/" + act, "body").body == "body");
    CHECK(contains(rig.ask("POST", "/once/1/" + act, last_chunk, "body"), "\r\nbody\r\n"));
  }
  CHECK_FALSE(neighbour.over);
  CHECK(rig.server->connections == 3);

  const auto& always = client.fetch("POST", "/refuse", "body");
  CHECK(always.status == 503);
  CHECK(always.headers.contains("retry-after"));
}

TEST_CASE(
    "relay: a lost connection breaks those of HTTP/1.1; in HTTP/2 watches end, reads may be repeated, and "
    "writes fail") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& watching = client.send("GET", watch);
  const auto& write = client.send("POST", "/hang", "body");
  TlsClient older(rig.port);
  older.send("GET " + watch + " HTTP/1.1\r\n\r\n").read_until("{}\n\r\n");
  client.await([&] { return watching.received > 0 && rig.arrived("/hang") == 1; });

  const auto& read = client.fetch("GET", "/close");
  client.await([&] { return watching.over && write.over; });
  CHECK(read.headers.contains("retry-after"));
  CHECK(watching.complete);
  CHECK(older.read_until() == "");
  CHECK(write.status == 0);
  CHECK(rig.ask("GET", "/close", "\n") == "");
  CHECK(client.fetch("GET", "/").status == 200);
  CHECK(rig.arrived("/hang") == 1);
}

TEST_CASE("relay: a read that was sent on a dead connection of HTTP/1.1 is sent again, and a write is not") {
  bool writes = false;
  SUBCASE("a read") {}
  SUBCASE("a write") { writes = true; }
  std::atomic<int> arrived = 0;
  Rig rig;
  rig.server.reset();
  const support::HttpServer server(
      rig.server_port,
      [&](const auto& /*head*/, const auto& send) {
        if (++arrived != 2) send("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n");
      },
      rig.certificate);
  Http2Client client(rig.port);
  REQUIRE(client.fetch("GET", "/first").status == 200);
  const Time died_at = now();
  const auto& reply = client.send(writes ? "DELETE" : "GET", "/second");
  client.fetch("POST", "*");  // the relay refuses it by itself, and has by then read the other
  eventually("it has arrived", [&] { return arrived == 2; });
  rig.relay->perform(CheckConnections{died_at});
  if (writes) {
    CHECK(client.fetch("GET", "/third").status == 200);
    rig.relay->perform(WriteGate{.abort_at = now(), .drain = 1});
  }
  client.await([&] { return reply.over; });
  CHECK((reply.status == 200) == !writes);
  CHECK(arrived == 3);
}

TEST_CASE("relay: a write waits for the first gate") {
  Rig rig(100, std::nullopt);
  Http2Client client(rig.port);
  const auto& write = client.send("POST", "/write", "body");
  CHECK(client.fetch("GET", "/").status == 200);
  CHECK_FALSE(write.over);
  rig.relay->perform(WriteGate{.admit_until = never});
  client.await([&] { return write.over; });
  CHECK(write.status == 200);
}

TEST_CASE("relay: the fence refuses and gives up writes, and leaves the other streams alone") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& watching = client.send("GET", watch);
  const auto& write = client.send("POST", "/hang", "body");
  client.await([&] { return rig.arrived("/hang") == 1; });
  client.fetch("GET", "/");  // whose reply acknowledges all before it

  rig.relay->perform(WriteGate{.drain = 1});
  CHECK(client.fetch("POST", "/late", "body").status == 503);
  CHECK_FALSE(rig.drained);

  rig.relay->perform(WriteGate{.abort_at = now(), .drain = 1});
  client.await([&] { return write.over && rig.drained && rig.server->open_streams == 1; });
  CHECK(write.status == 502);
  CHECK(client.fetch("GET", "/").status == 200);
  CHECK_FALSE(watching.over);
  CHECK(rig.arrived("/late") == 0);
}

TEST_CASE("relay: a drain through an open gate neither waits for later writes nor gives them up") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& earlier = client.send("POST", "/earlier/hang", "body");
  client.await([&] { return rig.arrived("/earlier/hang") == 1; });
  rig.relay->perform(WriteGate{.admit_until = never, .drain = 1});
  CHECK(client.fetch("POST", "/echo", "body").status == 200);
  const auto& later = client.send("POST", "/later/hang", "body");
  client.await([&] { return rig.arrived("/later/hang") == 1; });
  client.fetch("GET", "/");  // whose reply acknowledges all before it
  CHECK_FALSE(rig.drained);

  rig.relay->perform(WriteGate{.admit_until = never, .abort_at = now(), .drain = 1});
  client.await([&] { return earlier.over && rig.drained; });
  CHECK(client.fetch("GET", "/").status == 200);
  CHECK_FALSE(later.over);
}

TEST_CASE("relay: nor does it let out a leader's write that was waiting for a connection") {
  Rig rig(100, WriteGate{.admit_until = now() + 1h});
  support::Proxy proxy(rig.server_port);
  proxy.stall();
  rig.route.server = proxy.url();
  rig.relay->set_route(rig.route);
  Http2Client client(rig.port);
  const auto& write = client.send("DELETE", "/write");
  client.fetch("POST", "*");  // the relay refuses it by itself, and has by then read the write

  rig.relay->perform(WriteGate{.admit_until = never, .drain = 1});
  eventually("it has drained", [&] { return rig.drained.load(); });
  proxy.heal();
  client.await([&] { return write.over; });
  CHECK(write.status == 503);
  CHECK(rig.arrived("/write") == 0);
}

TEST_CASE("relay: nor one that the brake has held past the permit") {
  std::atomic<int> held_arrived = 0;
  Rig rig(100, WriteGate{.admit_until = now() + 1h});
  rig.server.reset();
  const support::HttpServer server(
      rig.server_port,
      [&](const std::string& head, const auto& send) {
        held_arrived += contains(head, "/held") ? 1 : 0;
        const auto* level = head.starts_with("GET") ? "reads" : "writes";
        if (!contains(head, "/hang"))
          send(fmt::format(
              "HTTP/1.1 200 OK\r\nX-Kubernetes-PF-PriorityLevel-UID: {}\r\nContent-Length: 0\r\n\r\n",
              level));
      },
      rig.certificate);
  rig.route.token = "pods";
  rig.relay->set_route(rig.route);
  Http2Client client(rig.port, rig.route.token);
  client.fetch("GET", "/");
  client.send("DELETE", "/hang");
  REQUIRE(client.fetch("DELETE", "/first").status == 200);
  rig.relay->perform(Brake{"writes", 1});
  client.fetch("GET", "/");
  const auto& write = client.send("DELETE", "/held");
  client.fetch("GET", "/");
  REQUIRE_FALSE(write.over);

  rig.relay->perform(WriteGate{.admit_until = never, .drain = 1});
  rig.relay->perform(Brake{});
  client.await([&] { return write.over; });
  CHECK(write.status == 503);
  CHECK(held_arrived == 0);
}

TEST_CASE("relay: a write that is still on the node when it is given up never arrives") {
  Rig rig;
  Http2Client client(rig.port);
  const auto& deaf = client.send("GET", "/go-deaf");
  client.await([&] { return deaf.received > 0; });
  // More than the server's kernel takes, so that the write behind it stays in ours.
  client.send("POST", "/plug", std::string(8'000'000, 'x'));
  support::throughout(300ms, "it moves", [&] {
    for (int turn = 0; turn < 10; ++turn) client.poll();
    return !deaf.over;
  });
  const auto& write = client.send("DELETE", "/write");
  client.fetch("POST", "*");  // the relay refuses it by itself, and has by then read the write

  rig.relay->perform(WriteGate{.abort_at = now(), .drain = 1});
  client.await([&] { return write.over && rig.drained; });
  CHECK(write.status == 502);
  rig.server->hear();
  eventually("the connection is reset", [&] { return rig.server->open_connections == 0; });
  CHECK(rig.arrived("/write") == 0);
}

// Mostly for the sanitizers.
TEST_CASE("relay: a storm of resets, GOAWAYs, paused readers and fences leaves nothing behind") {
  Rig rig(20);
  std::mt19937 random(1);
  const std::vector<std::string> paths = {"/",     "/",      watch,     watch + "&flood", "/flood",
                                          "/hang", "/break", "/refuse", "/go-away",       "/close"};
  std::array<std::optional<Http2Client>, 3> clients;
  std::array<std::optional<TlsClient>, 5> older;
  std::array<const Http2Client::Reply*, 3> last{};
  for (int step = 0; step < 1500; ++step) {
    const auto& path = paths[random() % paths.size()];
    const std::string body(random() % 2 * (random() % 100'000), 'x');
    const auto* method = body.empty() ? "GET" : "POST";
    const auto which = random() % clients.size();
    auto& client = clients.at(which);
    if (!client || random() % 100 == 0) {
      client.emplace(rig.port);
      last.at(which) = nullptr;
    }
    if (const auto choice = random() % 20; choice == 0) {
      rig.relay->perform(WriteGate{.admit_until = never, .abort_at = random() % 2 == 0 ? now() : never});
    } else if (choice < 3) {
      const auto request =
          fmt::format("{} {} HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}", method, path, body.size(), body);
      older.at(random() % older.size()).emplace(rig.port).send(request.substr(0, 1 + random() % 30'000));
    } else if (choice < 7 && last.at(which) != nullptr) {
      client->cancel(*last.at(which));
    } else {
      last.at(which) = &client->send(method, path, body, Reading::never);
    }
    if (step % 8 == 0) client->poll();
  }

  for (auto& client : clients) client.reset();
  for (auto& client : older) client.reset();
  rig.relay->perform(WriteGate{.abort_at = now(), .drain = 1});
  eventually("every stream is closed", [&] { return rig.drained && rig.server->open_streams == 0; });
  eventually("the relay serves", [&] { return Http2Client(rig.port).fetch("GET", "/").status == 200; });
  CHECK(rig.arrived("/close") > 10);
}

TEST_CASE("relay: when too much is unread, watches are ended and the rest goes on") {
  Rig rig(1000);
  Http2Client reader(rig.port);
  const auto& quiet = reader.send("GET", watch);
  reader.await([&] { return quiet.received > 0; });

  constexpr int each = 800;  // of which the relay holds 16 KiB at least
  std::list<Http2Client> paused;
  for (int count = 0; count < 3 * each; ++count) {
    if (count % each == 0) paused.emplace_back(rig.port).fetch("GET", "/");
    paused.back().send("GET", watch + "&flood", "", Reading::never);
  }
  reader.await([&] {
    for (auto& client : paused) client.poll();
    return rig.arrived(watch + "&flood") == 3 * each &&
           rig.server->open_streams <= int{Budget::most_held / (16 << 10)};
  });
  CHECK(reader.fetch("GET", "/").status == 200);
  CHECK_FALSE(quiet.over);
}

TEST_CASE("relay: past its limit a watch is refused at once, and other requests still pass") {
  Rig rig(10'000);
  std::list<Http2Client> clients;
  const Http2Client::Reply* last = nullptr;
  while (last == nullptr || last->status == 200) {
    auto& client = clients.emplace_back(rig.port);
    for (int count = 0; count < 999; ++count) last = &client.send("GET", watch);
    client.await([&] { return last->received > 0; });
  }
  CHECK(clients.size() > 10);
  CHECK(last->status == 429);
  CHECK(last->headers.contains("retry-after"));
  CHECK(contains(rig.ask("GET", watch, "never"), "the relay is full"));
  CHECK(clients.back().fetch("GET", "/").status == 200);

  clients.pop_front();
  eventually("there is room again", [&] { return contains(rig.ask("GET", watch, "\r\n"), " 200 "); });
}

TEST_CASE("relay: with no API server, a client of HTTP/1.1 gets no status, and one of HTTP/2 a 503") {
  Rig rig;
  rig.server.reset();
  CHECK(rig.ask("GET", "/api/v1/pods", "\n") == "");
  CHECK(rig.ask("POST", "/api/v1/pods", "\n", "body") == "");
  CHECK(Http2Client(rig.port).fetch("GET", "/api/v1/pods").status == 503);
}

}  // namespace
}  // namespace leasekeeper::relay
