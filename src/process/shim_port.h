#pragma once

#include <optional>
#include <utility>

#include "process/channel.h"
#include "process/port.h"

namespace leasekeeper::process {

// What the two forms that have a shim share: one connection at a time, which begins with the setup.
class ShimPort : public Port {
 public:
  void send(const DesiredState& desired) override {
    if (channel_) channel_->send(desired);
  }

 protected:
  ShimPort(Loop& loop, Setup setup, Listener listener)
      : loop_(loop), setup_(std::move(setup)), listener_(std::move(listener)) {}

  bool connected() const { return channel_.has_value(); }
  const Setup& setup() const { return setup_; }

  virtual void on_report(const Report& report) { listener_.on_report(report); }
  virtual void on_lost() { listener_.on_lost(); }

  void open(Fd socket) {
    const auto on_message = [this](const Message& message) {
      if (const auto* report = std::get_if<Report>(&message)) on_report(*report);
    };
    channel_.emplace(loop_, std::move(socket), on_message, [this] {
      channel_.reset();
      on_lost();
    });
    channel_->send(setup_);
  }

 private:
  Loop& loop_;
  Setup setup_;
  Listener listener_;
  std::optional<Channel> channel_;
};

}  // namespace leasekeeper::process
