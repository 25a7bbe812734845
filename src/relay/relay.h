#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/loop.h"
#include "core/actions.h"
#include "relay/counts.h"
#include "relay/route.h"

namespace leasekeeper::relay {

// An HTTPS server on loopback that passes the controller's requests to the API server, and hands those for a
// Lease to the keeper. It has a thread of its own, so that no load on it delays a renewal or a pause. Every
// method is for the keeper's thread, and only posts a message.
class Relay {
 public:
  // Called from the keeper's loop.
  struct Listener {
    std::function<void(const Event&)> on_event;
    std::function<void(const Counts&)> on_counts;
  };

  // `socket` listens already. Writes wait for the first WriteGate.
  Relay(Loop& keeper_loop, Fd socket, const kube::TlsFiles& certificate, Route route, Listener listener);
  ~Relay();

  void post(std::function<void()> work) { loop_.post(std::move(work)); }  // runs it on the relay's thread
  void set_route(Route route);
  void perform(const Action& action);  // one of those for the relay

 private:
  class Server;

  Loop loop_;
  std::unique_ptr<Server> server_;
  std::jthread thread_;
};

}  // namespace leasekeeper::relay
