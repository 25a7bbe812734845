#include "simulation/world.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <utility>

namespace leasekeeper::simulation {

void World::after(Duration delay, Task task) {
  queue_.push_back({now_ + delay, ++scheduled_, std::move(task)});
  std::push_heap(queue_.begin(), queue_.end(), later);
}

void World::run_for(Duration duration) {
  run_until([] { return false; }, duration);
}

bool World::run_until(const std::function<bool()>& done, Duration limit) {
  constexpr int busy_loop = 100'000;
  const Duration end = now_ + limit;
  for (int tasks = 0; !done(); ++tasks) {
    if (queue_.empty() || queue_.front().time > end) {
      now_ = end;
      return false;
    }
    std::pop_heap(queue_.begin(), queue_.end(), later);
    const Entry next = std::move(queue_.back());
    queue_.pop_back();
    if (next.time / 1s != now_ / 1s) tasks = 0;
    if (tasks == busy_loop) fail("something spins without waiting");
    now_ = next.time;
    next.task();
  }
  return true;
}

bool World::tracing() {
  static const bool on = std::getenv("SIMULATION_TRACE") != nullptr;
  return on;
}

void World::note(std::string_view who, std::string_view what) const {
  if (!tracing()) return;
  std::printf("%10.4f %-9s %s\n", to_seconds(now_), std::string(who).c_str(), std::string(what).c_str());
}

void World::fail(const std::string& what) const {
  throw BrokenPromise("at " + format_duration(now_) + ": " + what);
}

Clock::Clock(World& world)
    : world_(world), zero_(world.between(1h, 100h)), rate_(1 + most_drift * world.one_of({-1, 0, 1})) {}

Time Clock::now() const { return Time(zero_ + std::chrono::duration_cast<Duration>(world_.now() * rate_)); }

Duration Clock::until(Time time) const {
  return std::max(std::chrono::duration_cast<Duration>((time - now()) / rate_), 0ns) + 1us;
}

void Process::post(Duration delay, Task task) { world_.after(delay, bind(std::move(task))); }

Task Process::bind(Task task) {
  return [this, life = life_, task = std::move(task)] {
    if (life == life_) run(task);
  };
}

void Process::run(const Task& task) {
  if (world_.now() < stopped_until_ || !held_.empty()) return held_.push_back(task);
  task();
}

void Process::stop_for(Duration duration) {
  stopped_until_ = std::max(stopped_until_, world_.now() + duration);
  world_.after(duration, [this, life = life_] {
    if (world_.now() < stopped_until_) return;
    for (const auto& task : std::exchange(held_, {})) {
      if (life == life_) task();
    }
  });
}

void Process::die() {
  ++life_;
  stopped_until_ = {};
  held_.clear();
}

void Alarm::set(Time when) {
  if (std::exchange(when_, when) == when) return;
  ++setting_;
  if (when >= never) return;
  world_.after(clock_.until(when), [this, setting = setting_] {
    if (setting != setting_) return;
    when_ = never;
    ring_();
  });
}

}  // namespace leasekeeper::simulation
