#pragma once

#include <ctime>
#include <functional>
#include <initializer_list>
#include <memory>

#include "base/file.h"
#include "core/clock.h"

namespace boost::asio {
class io_context;
}

namespace leasekeeper {

Time now();

// An absolute time as timerfd_settime and timer_settime take it. `never` gives zero, which disarms.
timespec to_timer_value(Time when);

// Every thread but the loop's calls this first, so that no signal meant for a SignalWatch lands there.
void block_all_signals();

// Asio's event loop behind a header that is quick to compile. One thread runs it. Every class here may be
// destroyed from inside its own callback, and calls nothing once destroyed.
class Loop {
 public:
  Loop();
  ~Loop();

  void run();  // until stop(); may be called again afterwards
  void stop();
  void post(std::function<void()> work);  // safe from any thread

  boost::asio::io_context& context() { return *context_; }

 private:
  std::unique_ptr<boost::asio::io_context> context_;
};

// Calls back for as long as a descriptor is ready, and now and then when it is not.
// It does not own the descriptor, and must be destroyed before that is closed.
class FdWatch {
 public:
  FdWatch(Loop& loop, int fd);
  FdWatch(const FdWatch&) = delete;
  FdWatch& operator=(const FdWatch&) = delete;
  ~FdWatch();

  // An empty function ends the calls.
  void on_readable(std::function<void()> callback);
  void on_writable(std::function<void()> callback);

 private:
  struct State;
  std::shared_ptr<State> state_;
};

// A one-shot timer on CLOCK_BOOTTIME. Asio's own timers do not count a suspend.
class Timer {
 public:
  Timer(Loop& loop, std::function<void()> on_expiry);

  void set(Time when);  // replaces the previous time; `never` cancels
  void set_after(Duration delay) { set(now() + delay); }

 private:
  Fd fd_;
  FdWatch watch_;
};

// Blocks the signals and delivers them in the loop. PID 1 receives blocked signals too.
class SignalWatch {
 public:
  SignalWatch(Loop& loop, std::initializer_list<int> signals, std::function<void(int)> on_signal);

 private:
  Fd fd_;
  FdWatch watch_;
};

}  // namespace leasekeeper
