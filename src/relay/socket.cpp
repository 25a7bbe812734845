#include "relay/socket.h"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <utility>

#include "relay/tls.h"

namespace leasekeeper::relay {
namespace {

constexpr std::size_t largest_record = 17 << 10;
constexpr std::size_t largest_hello = 176 << 10;  // OpenSSL makes room for the size that a hello announces

// The kernel's queue counts against the container's memory too, and left alone it grows to megabytes. It
// holds this much that is not sent, and the packet that went over.
constexpr int most_unsent = 32 << 10;
constexpr std::size_t kernels_queue = 96 << 10;

// OpenSSL puts its records here, so that many go out in one system call. It is empty between calls.
std::string& records() {
  thread_local std::string bytes;
  return bytes;
}

BIO* new_record_sink() {
  static BIO_METHOD* const method = [] {
    BIO_METHOD* made = BIO_meth_new(BIO_get_new_index() | BIO_TYPE_SOURCE_SINK, "records");
    BIO_meth_set_write(made, [](BIO*, const char* bytes, int size) {
      records().append(bytes, size);
      return size;
    });
    BIO_meth_set_ctrl(made,
                      [](BIO*, int command, long, void*) { return command == BIO_CTRL_FLUSH ? 1L : 0L; });
    return made;
  }();
  return BIO_new(method);
}

}  // namespace

std::string& scratch() {
  thread_local std::string bytes;
  bytes.clear();
  return bytes;
}

Socket::Socket(Loop& loop, Budget& budget, Fd fd, Owned<SSL> tls)
    : loop_(loop),
      fd_(std::move(fd)),
      tls_(std::move(tls)),
      watch_(loop, fd_.get()),
      self_(std::make_shared<Socket*>(this)),
      descriptor_(budget.sockets, 1),
      cost_(budget.fixed, Budget::socket_cost + Budget::handshake_cost),
      held_(budget.held) {
  const int on = 1;
  ::setsockopt(fd_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  ::setsockopt(fd_.get(), IPPROTO_TCP, TCP_NOTSENT_LOWAT, &most_unsent, sizeof most_unsent);
  if (tls_) SSL_set_bio(tls_.get(), BIO_new_socket(fd_.get(), BIO_NOCLOSE), new_record_sink());
}

// The callback is copied, since it may destroy this socket.
void Socket::notify() const {
  if (const auto callback = on_ready_) callback();
}

void Socket::on_input() {
  readable_ = true;
  notify();
}

void Socket::await(bool input) {
  input &= !closed_;
  if (std::exchange(awaits_input_, input) != input)
    watch_.on_readable(input ? std::function<void()>([this] { on_input(); }) : nullptr);
  if (input && std::exchange(tls_has_more_, false)) {
    loop_.post([weak = std::weak_ptr(self_)] {
      if (const auto self = weak.lock()) (*self)->on_input();
    });
  }
  const bool output = blocked() && !closed_;
  if (std::exchange(awaits_output_, output) != output)
    watch_.on_writable(output ? std::function<void()>([this] { notify(); }) : nullptr);

  const bool in_hello = tls_ && written_ == 0 && BIO_number_read(SSL_get_rbio(tls_.get())) > 0;
  const bool in_record = tls_ && SSL_has_pending(tls_.get()) == 1;
  held_.set(inbox_.capacity() + outbox_.capacity() + (output ? kernels_queue : 0) +
            (in_hello ? largest_hello : 0) + (in_record ? largest_record : 0));
}

void Socket::fail(std::string error, bool hung_up) {
  if (std::exchange(closed_, true)) return;
  error_ = std::move(error);
  hung_up_ = hung_up;
}

// Zero means "later", unless the socket is now closed.
std::size_t Socket::count_or_fail(int tls_result) {
  if (tls_result > 0) return tls_result;
  const int error = SSL_get_error(tls_.get(), tls_result);
  if (error != SSL_ERROR_WANT_READ) fail(openssl_error(), error != SSL_ERROR_SSL);
  return 0;
}

bool Socket::handshake() {
  const bool over = !tls_ || count_or_fail(SSL_do_handshake(tls_.get())) > 0;
  send_records();
  if (over) cost_.set(Budget::socket_cost);
  return over;
}

bool Socket::speaks_http2() const { return tls_ && chose_http2(*tls_); }

std::size_t Socket::receive(char* buffer, std::size_t size) {
  if (!tls_) {
    const auto count = ::recv(fd_.get(), buffer, size, 0);
    if (count == 0) fail("the connection was closed");
    if (count < 0 && errno != EAGAIN && errno != EINTR) fail(std::strerror(errno));
    return std::max<ssize_t>(count, 0);
  }
  // Once OpenSSL has nothing more, another read would most likely find nothing, and the loop reports the
  // rest.
  std::size_t total = 0;
  do {
    const auto count = count_or_fail(SSL_read(tls_.get(), buffer + total, static_cast<int>(size - total)));
    total += count;
    tls_has_more_ = count > 0 && SSL_has_pending(tls_.get()) == 1;
  } while (tls_has_more_ && total < size);
  send_records();
  return total;
}

std::string_view Socket::read(std::size_t most) {
  thread_local std::array<char, largest_read> buffer;
  const auto size = std::exchange(readable_, false) && !closed_ ? receive(buffer.data(), most) : 0;
  if (size > 0) last_input_ = now();
  if (inbox_.empty()) return {buffer.data(), size};
  return inbox_.append(buffer.data(), size);
}

// Swapping gives the memory back, where clear() would keep it.
void Socket::keep(std::string_view unconsumed) {
  if (unconsumed.size() != inbox_.size()) std::string(unconsumed).swap(inbox_);
}

std::size_t Socket::send(std::string_view bytes) {
  const auto count = ::send(fd_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  if (count < 0 && errno != EAGAIN && errno != EINTR) fail(std::strerror(errno));
  return std::max<ssize_t>(count, 0);
}

void Socket::put_on_wire(std::string_view bytes) {
  if (bytes.empty()) return;
  written_ += bytes.size();
  if (!blocked()) bytes.remove_prefix(send(bytes));
  if (!closed_) outbox_ += bytes;
}

void Socket::send_records() {
  put_on_wire(records());
  records().clear();
}

void Socket::write(std::string_view bytes) {
  if (bytes.empty() || closed_) return;
  if (!tls_) return put_on_wire(bytes);
  if (SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size())) <= 0) fail(openssl_error());
  send_records();
}

void Socket::flush() {
  if (!blocked()) return;
  outbox_.erase(0, send(outbox_));
  if (!blocked()) std::string().swap(outbox_);
}

std::uint64_t Socket::delivered() const {
  int unacknowledged = 0;
  ::ioctl(fd_.get(), SIOCOUTQ, &unacknowledged);
  return written_ - outbox_.size() - unacknowledged;
}

void Socket::discard_unsent(bool discard) {
  if (std::exchange(discards_unsent_, discard) == discard) return;
  const linger at_once{.l_onoff = discard ? 1 : 0, .l_linger = 0};
  ::setsockopt(fd_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace leasekeeper::relay
