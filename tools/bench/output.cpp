// How fast a controller's output passes through the shim, beside cat in the shim's place.
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <random>
#include <stdexcept>

#include "bench/group.h"
#include "support/files.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr std::size_t file_size = 32 << 20;
constexpr int file_repeats = 4;
constexpr int rounds = 7;

// Lines like a controller's, among them some that come close to the patterns.
std::string make_log() {
  constexpr std::array messages{"Reconciling object", "Successfully synced",
                                "failed to get the latest revision", "leader is unchanged",
                                "artifact up-to-date with remote revision"};
  std::mt19937 random(1);
  std::string log;
  while (log.size() < file_size) {
    log += fmt::format(
        R"({{"level":"info","ts":"2025-01-01T00:{:02}:{:02}.{:03}Z","msg":"{}","controller":"gitrepository",)"
        R"("namespace":"team-{}","name":"app-{}","reconcileID":"{:08x}-{:08x}"}})"
        "\n",
        random() % 60, random() % 60, random() % 1000, messages.at(random() % messages.size()), random() % 50,
        random() % 500, random(), random());
  }
  return log;
}

// In MB a second, from the first byte to the last.
double drain(const Fd& pipe, std::size_t expected) {
  std::vector<char> buffer(128 << 10);
  std::optional<Time> first;
  std::size_t total = 0;
  while (const auto count =
             checked(::read(pipe.get(), buffer.data(), buffer.size()), "cannot read the output")) {
    if (!first) first = now();
    total += count;
    if (total == expected) return static_cast<double>(total) / 1e6 / to_seconds(now() - *first);
  }
  throw std::runtime_error(fmt::format("{} bytes of output arrived, of {}", total, expected));
}

class Output final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::alone, "output through the shim", [this](const Setting& setting) { measure(setting); }}};
  }

  void report(Report& report) const override {
    report.rows.push_back({"Output through `cat`", "", cat_.text("MB/s")});
    for (const auto& [description, pattern, to_errors, speed] : cases_) {
      const double ratio = speed.median() / cat_.median();
      report.rows.push_back({"Output through the shim, with `--restart-on-log` and " + description, "",
                             speed.text("MB/s"), fmt::format("{:.2f} of `cat`", ratio),
                             must("20 MB/s", speed.median() >= 20)});
    }
  }

 private:
  void measure(const Setting& setting) {
    Site site(setting.api, {.timings = timings});
    const auto log = make_log();
    const auto file = write_file(site.directory() + "/lines", log);
    const auto fifo = site.directory() + "/fifo";
    checked(::mkfifo(fifo.c_str(), 0600), fifo);
    const Words writer = Words{"cat"} + Words(file_repeats, file);

    // A FIFO opens for writing only once it has a reader.
    const auto time = [&](const std::function<void(const std::function<void()>&)>& run, Samples& samples) {
      const Fd pipe(checked(::open(fifo.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC), fifo));
      ::fcntl(pipe.get(), F_SETFL, 0);
      run([&] { samples.add(drain(pipe, log.size() * file_repeats)); });
    };
    for (int round = 0; round < rounds; ++round) {
      time(
          [&](const auto& read) {
            const Process pipeline({.command = Words{"sh", "-c", R"("$@" | cat)", "sh"} + writer,
                                    .log = site.directory() + "/cat.log",
                                    .output = fifo});
            read();
          },
          cat_);
      for (auto& one : cases_) {
        time(
            [&](const auto& read) {
              const auto script = fmt::format(R"(sleep 0.2; exec "$@" >&{})", one.to_errors ? 2 : 1);
              Replica replica(
                  site, "a",
                  {.flags = {"--restart", "never", "--log-level", "error", "--restart-on-log", one.pattern},
                   .command = Words{"sh", "-c", script, "sh"} + writer,
                   .keeper_errors = one.to_errors ? fifo : "",
                   .controller_output = one.to_errors ? "" : fifo,
                   .binary = setting.binary});
              read();
              replica.keeper().wait();
            },
            one.speed);
      }
    }
  }

  struct Case {
    std::string description;
    std::string pattern;
    bool to_errors = false;
    Samples speed;
  };

  Samples cat_;
  std::array<Case, 3> cases_{
      {{"a plain phrase", "leader election lost"},
       {"a plain phrase, on standard error", "leader election lost", true},
       {"alternatives in any case", "(?i)leader ?election lost|failed to renew lease"}}};
};

}  // namespace

std::unique_ptr<Part> output() { return std::make_unique<Output>(); }

}  // namespace leasekeeper::bench
