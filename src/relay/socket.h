#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/loop.h"
#include "relay/budget.h"
#include "relay/openssl.h"

namespace leasekeeper::relay {

// One TCP connection, with TLS or without, that never blocks. OpenSSL reads the socket itself, because Asio's
// ssl::stream keeps some 100 KiB of buffers for each idle connection, where this keeps none.
class Socket {
 public:
  static constexpr std::size_t largest_read = 128 << 10;

  Socket(Loop& loop, Budget& budget, Fd fd, Owned<SSL> tls);

  // Called when read(), flush() or handshake() may get further. It may destroy this socket.
  void on_ready(std::function<void()> callback) { on_ready_ = std::move(callback); }
  // Says whether input is wanted. Call it after any of the others, before returning to the loop.
  void await(bool input);

  bool handshake();  // true once it is over
  bool speaks_http2() const;

  // What was kept, and what has arrived. It takes in more only once in each turn of the loop, so that a long
  // transfer lets the others through. The bytes are valid until the next read() of any socket of this thread.
  std::string_view read(std::size_t most = largest_read);
  void keep(std::string_view unconsumed);  // for the next read()
  std::size_t kept() const { return inbox_.size(); }

  void write(std::string_view bytes);  // what the kernel does not take is kept for flush()
  void flush();
  bool blocked() const { return !outbox_.empty(); }

  // Counts of the bytes on the wire: all so far, and those that the peer's kernel has acknowledged.
  std::uint64_t written() const { return written_; }
  std::uint64_t delivered() const;
  // Of those, how many the peer has yet to read. It has to be on loopback. 0 if the kernel does not say.
  std::size_t unread_by_peer() const;
  // Makes the close a reset, so that the kernel discards what it has not delivered, also if we are killed.
  void discard_unsent(bool discard);

  bool closed() const { return closed_; }
  bool hung_up() const { return hung_up_; }  // it is closed, and not for a fault that TLS found
  const std::string& error() const { return error_; }
  Time last_input() const { return last_input_; }
  std::size_t held() const { return held_.amount(); }

 private:
  std::size_t receive(char* buffer, std::size_t size);
  std::size_t send(std::string_view bytes);
  void put_on_wire(std::string_view bytes);
  void send_records();
  std::size_t count_or_fail(int tls_result);
  void fail(std::string error, bool hung_up = true);
  void on_input();
  void notify() const;

  Loop& loop_;
  Fd fd_;
  Owned<SSL> tls_;
  FdWatch watch_;
  std::function<void()> on_ready_;
  std::shared_ptr<Socket*> self_;  // lets a posted call see that this socket is gone
  std::string inbox_;
  std::string outbox_;
  std::string error_;
  std::uint64_t written_ = 0;
  Time last_input_ = now();
  Charge descriptor_;
  Charge cost_;
  Charge held_;
  bool readable_ = true;
  bool tls_has_more_ = false;  // which the kernel will not report
  bool awaits_input_ = false;
  bool awaits_output_ = false;
  bool discards_unsent_ = false;
  bool closed_ = false;
  bool hung_up_ = false;
};

// Empty, and with the memory of its last use: for what is about to be written.
std::string& scratch();

}  // namespace leasekeeper::relay
