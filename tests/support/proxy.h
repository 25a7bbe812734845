#pragma once

#include <memory>
#include <string>

#include "core/clock.h"
#include "support/sockets.h"

namespace leasekeeper::support {

// A TCP relay to a loopback port, with the faults of a network. It runs on its own thread, and each fault is
// in force when its call returns.
class Proxy {
 public:
  explicit Proxy(int target_port, Loopback listen_on = Loopback::v4);
  ~Proxy();

  int port() const;
  std::string url() const;  // https://...

  // These last until heal().
  void stall();                        // nothing passes either way; it is all delivered afterwards
  void refuse();                       // open connections are closed and new ones refused
  void hang_up();                      // the same, but new ones are accepted first, and so are counted
  void delay_replies(Duration delay);  // every byte from the server, TLS handshakes too
  void hold_replies();                 // on the connections open now, whose requests still pass
  void heal();

  // Connections die for good without a word to either end, and new ones work. Both return how many died.
  int silence_open_connections();
  int silence_unanswered_connections();  // those on which the client was the last to be heard

  // As a load balancer: new connections go to this loopback port, and open ones stay where they are.
  void route_to(int target_port);

  int connections_accepted() const;
  int connections_open() const;
  std::size_t bytes_from_server() const;

 private:
  struct Relay;
  std::unique_ptr<Relay> relay_;
};

}  // namespace leasekeeper::support
