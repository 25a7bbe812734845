// The messages between the keeper and the shim, and the socket that carries them.
#include "process/protocol.h"

#include <doctest/doctest.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <random>

#include "base/text.h"
#include "process/channel.h"
#include "process/port.h"
#include "support/files.h"

namespace leasekeeper::process {
namespace {

const Term term{"pod_\"é\"", "uid-1", 7};
const DesiredState order{9, term, {Time(10s), Time(13s)}, 2, Want::stop, StartReason::stuck, "holder", 7, 3};
const Report report{9,
                    term,
                    Time(10s),
                    ControllerState::paused,
                    42,
                    2,
                    StartReason::outage,
                    Time(1s),
                    Ending::revoked,
                    137,
                    "a line",
                    true,
                    1};

const Setup setup{
    .guard = {.mode = Mode::always_on, .restart = RestartPolicy::no_restart, .stop_timeout = 4ns},
    .before_start = {"rm", "a b"},
    .log_format = log::Format::json,
    .variables = {{"KUBECONFIG", "/k"}}};

const std::string order_text = encode(order);
const std::string report_text = encode(report);
const std::string setup_text = encode(setup);

template <typename Body>
Body read(std::string_view text) {
  const auto message = decode(text);
  if (!message) throw std::runtime_error("malformed: " + std::string(text));
  return std::get<Body>(*message);
}

std::string edited(std::string_view message, std::string_view from, std::string_view to) {
  return std::string(message).replace(message.find(from), from.size(), to);
}

TEST_CASE("protocol: each message is read as it was written") {
  CHECK(read<DesiredState>(order_text) == order);
  CHECK(read<Report>(report_text) == report);
  CHECK(read<DesiredState>(encode(DesiredState{})) == DesiredState{});
  CHECK(read<DesiredState>(encode(DesiredState{.resigned = true})).resigned);

  const auto received = read<Setup>(setup_text);
  CHECK(received.guard.mode == Mode::always_on);
  CHECK(received.guard.restart == RestartPolicy::no_restart);
  CHECK(received.guard.stop_timeout == 4ns);
  CHECK(received.before_start == setup.before_start);
  CHECK(received.log_format == log::Format::json);
  CHECK(received.variables == setup.variables);
}

TEST_CASE("protocol: an unknown word is read the safe way") {
  CHECK(read<DesiredState>(edited(order_text, R"("stop")", R"("dance")")).want == Want::pause);
  CHECK(read<Report>(edited(report_text, "paused", "dancing")).alive());
  CHECK(read<Setup>(edited(setup_text, "always-on", "shared")).guard.mode == Mode::exclusive);
}

TEST_CASE("protocol: times cannot overflow and output that is not UTF-8 can be reported") {
  CHECK(read<DesiredState>(edited(order_text, "10000000000", "9223372036854775807")).permit.until < never);
  CHECK(read<DesiredState>(edited(order_text, "10000000000", "-9223372036854775808")).permit.until ==
        long_ago);
  CHECK(read<Report>(encode(Report{.matched_line = "a\xff"})).matched_line == "a\ufffd");
}

TEST_CASE("protocol: malformed messages are refused") {
  for (const std::string& text :
       {std::string(), std::string("[]"), std::string(R"({"desired":{}})"), std::string(longest_message, '['),
        edited(order_text, "10000000000", "1e300"), edited(order_text, "10000000000", R"("soon")"),
        edited(order_text, R"("stop")", std::string(30'000, '[') + std::string(30'000, ']'))}) {
    CHECK_FALSE(decode(text));
  }
  for (std::size_t size = 0; size < order_text.size(); ++size)
    CHECK_FALSE(decode(order_text.substr(0, size)));
}

TEST_CASE("protocol: a damaged message is refused or is one that could have been sent") {
  std::mt19937 random(1);
  for (int round = 0; round < 1000; ++round) {
    std::string text(std::array{order_text, report_text, setup_text}.at(round % 3));
    text[random() % text.size()] = text[random() % text.size()];
    if (const auto message = decode(text)) CHECK_MESSAGE(decode(encode(*message)), text);
  }
}

struct WithLoop {
  void run_until(const std::function<bool()>& condition) {
    Timer timer(loop, [this] { loop.stop(); });
    for (const Time limit = now() + 45s; !condition(); loop.run()) {
      REQUIRE(now() < limit);
      timer.set_after(1ms);
    }
  }

  Loop loop;
};

TEST_CASE_FIXTURE(WithLoop,
                  "channel: a peer that does not read never blocks the sender and gets the newest") {
  auto [ours, theirs] = make_socket_pair();
  Channel sender(
      loop, std::move(ours), [](const Message&) {}, [] {});
  constexpr std::uint64_t last = 2000;
  for (std::uint64_t sequence = 1; sequence <= last; ++sequence)
    sender.send(DesiredState{.sequence = sequence});

  std::vector<std::uint64_t> received;
  const Channel receiver(
      loop, std::move(theirs),
      [&](const Message& message) { received.push_back(std::get<DesiredState>(message).sequence); }, [] {});
  run_until([&] { return !received.empty() && received.back() == last; });
  CHECK(std::is_sorted(received.begin(), received.end()));
}

TEST_CASE_FIXTURE(WithLoop, "channel: last words arrive from a peer that left ours unread") {
  auto [ours, theirs] = make_socket_pair();
  std::string heard;
  Channel keeper(
      loop, std::move(ours), [&](const Message&) { heard += "report "; }, [&] { heard += "closed"; });
  keeper.send(order);
  Channel(
      loop, std::move(theirs), [](const Message&) {}, [] {})
      .send(report);
  run_until([&] { return heard.ends_with("closed"); });
  CHECK(heard == "report closed");
}

struct WithFolder : WithLoop {
  ~WithFolder() { support::remove_tree(folder); }

  std::unique_ptr<Port> start_keeper() {
    return share(loop, folder, false, {}, {[this](const Report&) { ++reports; }, [this] { ++losses; }});
  }

  static void say(const Fd& socket, std::string_view text) {
    ::send(socket.get(), text.data(), text.size(), 0);
  }

  // Longer than a socket's path may be.
  const std::string folder =
      support::make_directory("/tmp/leasekeeper-" + make_uuid() + std::string(100, 'x'));
  int reports = 0;
  int losses = 0;
};

TEST_CASE_FIXTURE(WithFolder, "share: a client that talks nonsense is dropped and the shim is then served") {
  const auto port = start_keeper();
  const Fd stranger = connect_in(folder);
  say(stranger, order_text);
  say(stranger, "GET / HTTP/1.1\r\n\r\n");
  run_until([&] { return losses == 1; });
  CHECK(reports == 0);

  const Fd shim = connect_in(folder);
  say(shim, report_text);
  run_until([&] { return reports == 1; });
}

// A runtime cannot be made to leave a container's processes alive for seconds.
TEST_CASE_FIXTURE(WithFolder,
                  "share: a leader's container that empties late is noticed after a stillborn shim") {
  bool emptied = false;
  Report last;
  const auto port =
      share(loop, folder, true, {}, {[&](const Report& one) { last = one; }, [&] { ++losses; }},
            [&](const std::string& cgroup) { return emptied && cgroup == cgroup_of(::getpid()); });
  {
    const Fd shim = connect_in(folder);
    say(shim, encode(Report{.term = term, .state = ControllerState::running}));
    run_until([&] { return last.alive(); });
  }
  run_until([&] { return losses == 1; });

  // It is gone before the keeper can read its cgroup.
  const pid_t stillborn = ::fork();
  if (stillborn == 0) ::_exit(connect_in(folder) ? 0 : 1);
  REQUIRE(::waitpid(stillborn, nullptr, 0) == stillborn);
  run_until([&] { return losses == 2; });
  CHECK(last.may_lead());

  emptied = true;
  run_until([&] { return last.is_last(); });
  CHECK(losses == 3);
}

TEST_CASE_FIXTURE(WithFolder, "share: links planted in the folder lead the keeper nowhere") {
  const auto secret = support::write_file(folder + "/secret", "token");
  for (const auto* name : {"/.leasekeeper.partial", "/leasekeeper", "/keeper.sock"}) {
    REQUIRE(::symlink(secret.c_str(), (folder + name).c_str()) == 0);
  }
  const auto port = start_keeper();
  CHECK(support::contents(secret) == "token");
  CHECK(::access(secret.c_str(), X_OK) != 0);
  CHECK(::access((folder + "/leasekeeper").c_str(), X_OK) == 0);
}

TEST_CASE_FIXTURE(WithFolder, "share: a second keeper is refused and leaves the first its socket") {
  const auto port = start_keeper();
  CHECK_THROWS_WITH(start_keeper(), doctest::Contains("another keeper"));
  CHECK(connect_in(folder));
}

}  // namespace
}  // namespace leasekeeper::process
