#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/loop.h"
#include "process/protocol.h"

namespace leasekeeper::process {

// One end of a connection between a keeper and a shim. Sending never blocks: while the other end is not
// reading, only the newest message is kept.
class Channel {
 public:
  // A malformed message closes the channel. Either callback may destroy it.
  Channel(Loop& loop, Fd socket, std::function<void(Message)> on_message, std::function<void()> on_closed);

  void send(const Message& message);

 private:
  void receive();
  void flush();

  Fd socket_;
  FdWatch watch_;
  std::function<void(Message)> on_message_;
  std::function<void()> on_closed_;
  std::string unsent_;
};

std::pair<Fd, Fd> make_socket_pair();

// The socket in a shared directory. Any user may connect, since the two containers need no common UID.
Fd listen_in(const std::string& directory);
Fd connect_in(const std::string& directory);  // none while nobody listens there
uid_t peer_user(const Fd& socket);
pid_t peer_process(const Fd& socket);  // 0 if it is in another PID namespace

}  // namespace leasekeeper::process
