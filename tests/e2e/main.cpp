// usage: e2e-tests [--jobs=N] [--times=N] [PART OF A NAME] [DOCTEST OPTION...]
//
// Starts one API server, and runs each case against it in a copy of this program.
#define DOCTEST_CONFIG_IMPLEMENT
#include "e2e/e2e.h"

#include <fmt/core.h>

#include <deque>
#include <fstream>
#include <list>

#include "support/control_plane.h"
#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

constexpr const char* api_variable = "E2E_CONTROL_PLANE";
constexpr Duration default_limit = 150s;

// The cases' short timings assume that the shared API server answers sooner than this. A case that fails
// while an overloaded machine breaks that assumption has shown nothing, and is repeated.
constexpr Duration longest_stall = 500ms;
constexpr int most_repeats = 2;

struct Case {
  std::string name;
  int number = 0;  // among those that pass the filters
  Duration limit{};
  int repeats = 0;
};

struct Settings {
  std::size_t jobs = 8;  // Cases mostly wait.
  int times = 1;         // More, to catch a case that seldom fails.
  Words doctest_arguments;
};

std::vector<Case> selected;

struct CaseLister : doctest::ConsoleReporter {
  using ConsoleReporter::ConsoleReporter;

  void report_query(const doctest::QueryData& query) override {
    for (unsigned i = 0; i < query.num_data; ++i) {
      const auto& data = *query.data[i];
      const Duration limit = data.m_timeout > 0 ? static_cast<int>(data.m_timeout) * 1s : default_limit;
      selected.push_back({.name = data.m_name, .number = static_cast<int>(i + 1), .limit = limit});
    }
  }
};

REGISTER_REPORTER("cases", 0, CaseLister);

Settings read_settings(const Words& arguments) {
  Settings settings;
  for (const auto& argument : arguments) {
    const auto number = [&] { return std::max(1, std::stoi(argument.substr(argument.find('=') + 1))); };
    if (argument.starts_with("--jobs=")) {
      settings.jobs = number();
    } else if (argument.starts_with("--times=")) {
      settings.times = number();
    } else {
      settings.doctest_arguments.push_back(argument.starts_with('-') ? argument
                                                                     : "--test-case=*" + argument + "*");
    }
  }
  return settings;
}

struct Doctest : doctest::Context {
  explicit Doctest(const Words& arguments) {
    std::vector<const char*> argv;
    for (const auto& argument : arguments) argv.push_back(argument.c_str());
    applyCommandLine(static_cast<int>(argv.size()), argv.data());
  }
};

// Whether doctest is only asked for help, a list or a count.
bool is_query(const Words& arguments) {
  Doctest context(arguments);
  context.setAsDefaultForAssertsOutOfTestCases();  // makes its options the current ones
  const auto& options = *doctest::getContextOptions();
  return options.help || options.version || options.count || options.list_test_cases ||
         options.list_test_suites;
}

class RunningCase {
 public:
  RunningCase(const Case& test, const Words& arguments, const Api& api)
      : test_(test),
        process_({.command = Words{"/proc/self/exe", "--minimal", fmt::format("--first={}", test.number),
                                   fmt::format("--last={}", test.number)} +
                             arguments,
                  .log = scratch_directory("case") + "/output",
                  .environment = {{api_variable, api.directory()},
                                  {"TMPDIR", scratch_directory("tmp")},
                                  {"KEEP_SCRATCH", environment("KEEP_SCRATCH")},
                                  {"E2E_BINARY", environment("E2E_BINARY")}}}) {}

  // Nothing while it runs. Otherwise it reports the case, and says whether it passed.
  std::optional<bool> finish() {
    const Duration taken = now() - started_;
    const bool late = taken > test_.limit;
    if (late) process_.signal(SIGTERM);
    if (process_.running()) return std::nullopt;
    const bool passed = process_.status() == 0;
    fmt::print("{} {:5.1f}s  {}\n", passed ? "ok  " : "FAIL", to_seconds(taken), test_.name);
    if (!passed) fmt::print("{}{}\n", late ? "It ran out of time.\n" : "", process_.log());
    return passed;
  }

  const Case& test() const { return test_; }
  Time started() const { return started_; }
  bool was_unsafe() const { return process_.logged("overlaps()") || process_.logged(breach_of_safety); }

 private:
  Case test_;
  Time started_ = now();
  Process process_;
};

// Linux shares the processors equally between sessions, and these servers work for dozens. Only root may.
void favour(const Process& server) { std::ofstream(fmt::format("/proc/{}/autogroup", server.pid())) << -10; }

class StallWatch {
 public:
  void look(const Api& api) {
    fetch(api.request("GET", "/api/v1/namespaces/default"));
    const Time before = std::exchange(looked_, now());
    if (looked_ - before > longest_stall) last_ = looked_;
  }

  Time last() const { return last_; }

 private:
  Time looked_ = now();
  Time last_ = long_ago;
};

int run_all(const Settings& settings) {
  for (int time = 0; time < settings.times; ++time)
    Doctest(settings.doctest_arguments + Words{"--list-test-cases", "--reporters=cases"}).run();
  if (selected.empty()) throw std::runtime_error("no case matches; --list-test-cases shows their names");
  std::stable_sort(selected.begin(), selected.end(), [](auto& a, auto& b) { return a.limit > b.limit; });
  fmt::print("Starting etcd and kube-apiserver for {} cases\n", selected.size());
  ControlPlane control_plane;
  for (const Process* server : {&control_plane.etcd(), &control_plane.api_server()}) favour(*server);

  std::list<RunningCase> running;
  Words failed;
  Words repeated;
  std::deque<Case> waiting(selected.begin(), selected.end());
  StallWatch stalls;
  for (; !waiting.empty() || !running.empty(); sleep_for(100ms)) {
    if (!waiting.empty() && running.size() < settings.jobs) {
      running.emplace_back(waiting.front(), settings.doctest_arguments, control_plane.api());
      waiting.pop_front();
    }
    stalls.look(control_plane.api());
    running.remove_if([&](RunningCase& one) {
      const auto passed = one.finish();
      if (passed != false) return passed.has_value();
      if (stalls.last() > one.started() && one.test().repeats < most_repeats && !one.was_unsafe()) {
        fmt::print("The machine was overloaded during that case, so it is run again.\n");
        ++waiting.emplace_back(one.test()).repeats;
        repeated.push_back(one.test().name);
      } else {
        failed.push_back(one.test().name);
      }
      return true;
    });
  }
  for (const auto& name : repeated) fmt::print("rerun: {}\n", name);
  for (const auto& name : failed) fmt::print("failed: {}\n", name);
  fmt::print("cases: {} passed, {} failed\n", selected.size() - failed.size(), failed.size());
  return failed.empty() ? 0 : 1;
}

int run_program(const Words& arguments) {
  if (!environment(api_variable).empty()) {
    return run_tidily(Logs::show_on_failure, [&] { return Doctest(arguments).run(); });
  }
  return run_tidily(Logs::hide, [&] {
    const Settings settings = read_settings(arguments);
    return is_query(settings.doctest_arguments) ? Doctest(settings.doctest_arguments).run()
                                                : run_all(settings);
  });
}

}  // namespace

const Api& shared_api() {
  static const Api api(environment(api_variable));
  return api;
}

}  // namespace leasekeeper::support

int main(int argc, char** argv) { return leasekeeper::support::run_program({argv + 1, argv + argc}); }
