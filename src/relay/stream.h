#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/loop.h"
#include "kube/http.h"
#include "relay/openssl.h"

namespace leasekeeper::relay {

// These throw std::runtime_error. With no authority, a client trusts the system's roots.
Owned<SSL_CTX> server_context(const kube::TlsFiles& files);
Owned<SSL_CTX> client_context(const kube::TlsFiles& files, bool verify);

// One TCP connection, with TLS or without, that never blocks. OpenSSL reads the socket itself, because Asio's
// ssl::stream keeps some 100 KiB of buffers for each idle watch, where this keeps none.
class Stream {
 public:
  Stream(Loop& loop, Fd socket, Owned<SSL> tls);

  // Called when read(), flush() or handshake() may get further. It may destroy this stream.
  void on_ready(std::function<void()> callback) { on_ready_ = std::move(callback); }
  // Says whether input is wanted. Call it after any of the others, before returning to the loop.
  void await(bool input);

  bool handshake();  // true once it is over

  // What has arrived and has not been consumed. It is valid until the next read() of any stream of this
  // thread.
  std::string_view read();
  void keep(std::string_view unconsumed);  // must follow each read()
  std::size_t kept() const { return inbox_.size(); }
  bool has_more() const { return readable_ && !closed_; }  // for which there will be no callback

  void write(std::string_view bytes);  // what the socket does not take is kept for flush()
  void flush();
  bool blocked() const { return !outbox_.empty(); }

  // Makes the close a reset, so that the kernel discards what it has not delivered.
  void discard_unsent() const;

  bool closed() const { return closed_; }
  const std::string& error() const { return error_; }
  Time last_input() const { return last_input_; }

 private:
  std::size_t receive(char* buffer, std::size_t size);
  std::size_t send(std::string_view bytes);
  std::size_t count_or_fail(long result);
  void notify() const;

  Fd socket_;
  Owned<SSL> tls_;
  FdWatch watch_;
  std::function<void()> on_ready_;
  std::string inbox_;
  std::string outbox_;
  std::string error_;
  Time last_input_ = now();
  bool readable_ = true;
  bool tls_wants_output_ = false;
  bool awaits_input_ = false;
  bool awaits_output_ = false;
  bool closed_ = false;
};

}  // namespace leasekeeper::relay
