#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <optional>
#include <set>

#include "support/controller/endpoints.h"
#include "support/controller/reconciler.h"
#include "support/files.h"
#include "support/record.h"
#include "support/wait.h"

namespace leasekeeper::support {
namespace {

std::string variable(const std::string& name) { return environment(name).empty() ? "-" : environment(name); }

std::pair<std::string, std::string> split(const std::string& text, char separator) {
  const auto at = text.find(separator);
  if (at == text.npos) throw std::invalid_argument("malformed order: " + text);
  return {text.substr(0, at), text.substr(at + 1)};
}

class Controller {
 public:
  explicit Controller(std::string record) : record_(std::move(record)) {
    ::sigemptyset(&signals_);
    for (const int signal : {SIGTERM, SIGINT, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCONT, SIGPIPE}) {
      ::sigaddset(&signals_, signal);
    }
    ::sigprocmask(SIG_BLOCK, &signals_, nullptr);
  }

  [[noreturn]] void run(const std::vector<std::string>& orders) {
    // Once the start is on record, a test may append orders.
    for (const auto& order : orders) {
      if (order.starts_with("follow=")) followed_.open(split(order, '=').second, std::ios::ate);
    }
    note("start");
    for (const auto& order : orders) obey(order);
    if (const auto port = orders_.get("listen"); !port.empty())
      server_.emplace(std::stoi(port), endpoints(orders_));
    if (!orders_.get("watch").empty()) start_reconciler(orders_, [this](const auto& event) { note(event); });
    for (;;) {
      note("work");
      await_signal();
      obey_new_orders();
    }
  }

 private:
  void note(const std::string& event) const {
    append_file(record_, format_entry({.time = now(),
                                       .event = event,
                                       .pid = ::getpid(),
                                       .main_pid = main_pid_,
                                       .replica = variable("POD_NAME"),
                                       .holder = variable("LEASEKEEPER_HOLDER"),
                                       .term = variable("LEASEKEEPER_TERM"),
                                       .reason = variable("LEASEKEEPER_START_REASON")}));
  }

  Duration tick() const { return orders_.duration("tick", "20ms"); }

  void await_signal() {
    const timespec timeout = to_timer_value(Time(tick()));
    const int signal = ::sigtimedwait(&signals_, nullptr, &timeout);
    if (signal < 0) return;
    note(std::string("SIG") + ::sigabbrev_np(signal));
    if (signal != SIGTERM && signal != SIGINT) return;
    if (const auto words = orders_.get("last-words"); !words.empty()) obey("say=" + words);
    obey("after=" + orders_.get("stop-delay", "0") + ":exit=0");
  }

  void obey_new_orders() {
    followed_.clear();
    for (std::string line; std::getline(followed_, line);) obey(line);
    while (!later_.empty() && later_.begin()->first <= now()) obey(later_.extract(later_.begin()).mapped());
  }

  void obey(const std::string& order) {
    static const std::set<std::string> settings = {
        "follow",    "tick",      "stop-delay", "last-words", "listen", "health",    "ready", "metrics",
        "reconcile", "throttled", "watch",      "server",     "api",    "namespace", "elect"};
    const auto [name, value] = split(order, '=');
    if (name == "exit") {
      note("exit");
      ::_exit(std::stoi(value));
    } else if (name == "after") {
      const auto [delay, later] = split(value, ':');
      later_.emplace(now() + parse_duration(delay).value(), later);
    } else if (name == "say") {
      fmt::print(stderr, "{}\n", value);
    } else if (name == "fork") {
      fork_worker(value);
    } else if (settings.contains(name)) {
      orders_.set(name, value);
    } else {
      throw std::invalid_argument("unknown order: " + order);
    }
  }

  void fork_worker(const std::string& kind) const {
    const Duration pause = tick();
    if (checked(::fork(), "cannot fork") != 0) return;
    ::closefrom(3);
    if (kind == "group") ::setpgid(0, 0);
    if (kind == "session" || kind == "daemon") ::setsid();
    if (kind == "daemon" && ::fork() != 0) ::_exit(0);
    for (;; sleep_for(pause)) note("work");
  }

  const std::string record_;
  const pid_t main_pid_ = ::getpid();
  sigset_t signals_{};
  Orders orders_;
  std::ifstream followed_;
  std::multimap<Time, std::string> later_;
  std::optional<HttpServer> server_;
};

}  // namespace
}  // namespace leasekeeper::support

int main(int argc, char** argv) {
  if (argc < 2) {
    fmt::print(stderr, "usage: test-controller RECORD [ORDER...]\n");
    return 2;
  }
  leasekeeper::support::Controller(argv[1]).run({argv + 2, argv + argc});
}
