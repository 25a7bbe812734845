#pragma once

#include <cstdint>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/clock.h"

namespace leasekeeper::simulation {

using Task = std::function<void()>;

struct BrokenPromise : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// True time and chance. The seed decides everything.
class World {
 public:
  explicit World(std::uint64_t seed) : checks_wakeups(seed % 4 == 0), random_(seed) {}

  const bool checks_wakeups;  // which doubles the work

  Duration now() const { return now_; }
  void after(Duration delay, Task task);
  void run_for(Duration duration);
  bool run_until(const std::function<bool()>& done, Duration limit);  // asked after every task

  std::uint64_t below(std::uint64_t count) { return random_() % count; }
  bool percent(int chance) { return static_cast<int>(below(100)) < chance; }
  Duration between(Duration least, Duration most) {
    return least + Duration(below((most - least).count() + 1));
  }
  template <typename Value>
  Value one_of(std::initializer_list<Value> values) {
    return values.begin()[below(values.size())];
  }

  // With SIMULATION_TRACE set, notes go to standard output.
  static bool tracing();
  void note(std::string_view who, std::string_view what) const;
  [[noreturn]] void fail(const std::string& what) const;

 private:
  struct Entry {
    Duration time;
    std::uint64_t order;
    Task task;
  };
  static bool later(const Entry& a, const Entry& b) {
    return a.time != b.time ? a.time > b.time : a.order > b.order;
  }

  std::mt19937_64 random_;
  Duration now_{};
  std::uint64_t scheduled_ = 0;
  std::vector<Entry> queue_;
};

// One machine's clock, which has its own zero and runs at its own rate.
class Clock {
 public:
  static constexpr double most_drift = 0.002;

  explicit Clock(World& world);
  Time now() const;
  Duration until(Time time) const;  // in true time

 private:
  World& world_;
  Duration zero_;
  double rate_;
};

// Something that can be stopped, continued and killed. What is posted to it waits while it is stopped, and
// is lost when it dies.
class Process {
 public:
  explicit Process(World& world) : world_(world) {}

  void post(Duration delay, Task task);
  Task bind(Task task);  // to be run later, by anyone
  void stop_for(Duration duration);
  bool stopped() const { return world_.now() <= stopped_until_; }
  void die();

 private:
  void run(const Task& task);

  World& world_;
  int life_ = 0;
  Duration stopped_until_{};
  std::vector<Task> held_;
};

// A timer on a machine's clock.
class Alarm {
 public:
  Alarm(World& world, const Clock& clock, Task ring) : world_(world), clock_(clock), ring_(std::move(ring)) {}
  void set(Time when);

 private:
  World& world_;
  const Clock& clock_;
  Task ring_;
  Time when_ = never;
  std::uint64_t setting_ = 0;
};

}  // namespace leasekeeper::simulation
