#pragma once

#include <map>

#include "relay/connection.h"

namespace leasekeeper::relay {

// The listening socket, and the connections that it has accepted.
class Clients {
 public:
  Clients(Loop& loop, Scheduler& scheduler, Budget& budget, Fd listener, Owned<SSL_CTX> tls,
          Downstream::Begin begin);

  const std::map<std::uint64_t, std::shared_ptr<Downstream>>& all() const { return connections_; }
  void check_limits(Time time);

  // Closes the oldest connection that is not the controller's, so that strangers cannot keep that out.
  bool evict_stranger();

 private:
  class Handshake;

  void accept();
  bool evict(const std::function<bool(const Downstream&)>& expendable);
  void listen(bool on);
  void add(std::uint64_t id, Time accepted_at, const std::shared_ptr<Downstream>& connection);

  Loop& loop_;
  Scheduler& scheduler_;
  Budget& budget_;
  const Fd listener_;
  const Owned<SSL_CTX> tls_;
  const Downstream::Begin begin_;
  std::map<std::uint64_t, std::shared_ptr<Downstream>> connections_;
  std::uint64_t last_id_ = 0;
  FdWatch watch_;
  bool listening_ = false;
};

}  // namespace leasekeeper::relay
