#include "relay/connection.h"

#include <utility>

namespace leasekeeper::relay {

bool Scheduler::run_next() {
  if (awake_.empty()) return false;
  const auto connection = std::move(awake_.front());
  awake_.pop_front();
  connection->run();
  return true;
}

Connection::Connection(Scheduler& scheduler, std::unique_ptr<Socket> socket)
    : socket_(std::move(socket)), scheduler_(scheduler) {
  socket_->on_ready([this] {
    wake();
    scheduler_.settle();
  });
}

void Connection::wake() {
  if (!std::exchange(awake_, true)) scheduler_.awake_.push_back(shared_from_this());
}

void Connection::close(std::string why) {
  if (!closing_) closing_ = std::move(why);
  wake();
}

void Connection::run() {
  awake_ = false;
  if (!closing_) advance();
  if (!closing_ && socket_->closed()) closing_ = socket_->error();
  if (!closing_) return;
  socket_.reset();
  let_go(*closing_);
  if (const auto callback = std::exchange(on_closed, nullptr)) callback();
}

}  // namespace leasekeeper::relay
