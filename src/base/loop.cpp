#include "base/loop.h"

#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/basic_stream_descriptor.hpp>
#include <boost/asio/post.hpp>

namespace leasekeeper {

namespace asio = boost::asio;

Time now() {
  timespec time{};
  ::clock_gettime(CLOCK_BOOTTIME, &time);
  return Time{std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec)};
}

Loop::Loop() : context_(std::make_unique<asio::io_context>(1)) {}
Loop::~Loop() = default;

void Loop::run() {
  const auto guard = asio::make_work_guard(*context_);
  context_->restart();
  context_->run();
}

void Loop::stop() { context_->stop(); }
void Loop::post(std::function<void()> work) { asio::post(*context_, std::move(work)); }

struct FdWatch::State : std::enable_shared_from_this<State> {
  using Descriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;

  struct Interest {
    Descriptor::wait_type kind;
    std::function<void()> callback;
    bool waiting = false;
  };

  State(Loop& loop, int fd) : descriptor(loop.context().get_executor(), fd) {}

  // Each async_wait re-arms Asio's edge-triggered epoll, so a descriptor that is still ready reports again.
  void wait(Interest& interest) {
    if (!interest.callback || std::exchange(interest.waiting, true)) return;
    descriptor.async_wait(interest.kind, [self = shared_from_this(), &interest](boost::system::error_code) {
      interest.waiting = false;
      if (const auto callback = interest.callback) callback();
      self->wait(interest);
    });
  }

  Descriptor descriptor;
  Interest read{Descriptor::wait_read};
  Interest write{Descriptor::wait_write};
};

FdWatch::FdWatch(Loop& loop, int fd) : state_(std::make_shared<State>(loop, fd)) {}

FdWatch::~FdWatch() {
  state_->read.callback = nullptr;
  state_->write.callback = nullptr;
  state_->descriptor.release();
}

void FdWatch::on_readable(std::function<void()> callback) {
  state_->read.callback = std::move(callback);
  state_->wait(state_->read);
}

void FdWatch::on_writable(std::function<void()> callback) {
  state_->write.callback = std::move(callback);
  state_->wait(state_->write);
}

Timer::Timer(Loop& loop, std::function<void()> on_expiry)
    : fd_(checked(::timerfd_create(CLOCK_BOOTTIME, TFD_NONBLOCK | TFD_CLOEXEC), "cannot create a timer")),
      watch_(loop, fd_.get()) {
  watch_.on_readable([fd = fd_.get(), on_expiry = std::move(on_expiry)] {
    std::uint64_t expiries = 0;
    if (::read(fd, &expiries, sizeof expiries) > 0) on_expiry();
  });
}

void Timer::set(Time when) {
  const itimerspec setting{.it_value = to_timer_value(when)};
  ::timerfd_settime(fd_.get(), TFD_TIMER_ABSTIME, &setting, nullptr);
}

timespec to_timer_value(Time when) {
  if (when >= never) return {};
  const Duration since_boot = std::max(when.time_since_epoch(), Duration(1));
  return {.tv_sec = since_boot / 1s, .tv_nsec = (since_boot % 1s).count()};
}

namespace {

Fd open_signals(std::initializer_list<int> signals) {
  sigset_t set;
  ::sigemptyset(&set);
  for (const int signal : signals) ::sigaddset(&set, signal);
  ::pthread_sigmask(SIG_BLOCK, &set, nullptr);
  return Fd(checked(::signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC), "cannot watch signals"));
}

}  // namespace

SignalWatch::SignalWatch(Loop& loop, std::initializer_list<int> signals, std::function<void(int)> on_signal)
    : fd_(open_signals(signals)), watch_(loop, fd_.get()) {
  watch_.on_readable([fd = fd_.get(), on_signal = std::move(on_signal)] {
    signalfd_siginfo info{};
    if (::read(fd, &info, sizeof info) > 0) on_signal(static_cast<int>(info.ssi_signo));
  });
}

void block_all_signals() {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

}  // namespace leasekeeper
