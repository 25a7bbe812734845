#include "relay/stream.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <utility>

namespace leasekeeper::relay {
namespace {

constexpr std::size_t largest_read = 64 << 10;
constexpr std::size_t small_read = 2 << 10;

Owned<BIO> source(const std::string& pem) {
  return Owned<BIO>(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())));
}

std::vector<Owned<X509>> certificates_in(const std::string& pem) {
  std::vector<Owned<X509>> all;
  const auto input = source(pem);
  while (X509* certificate = PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr))
    all.emplace_back(certificate);
  ERR_clear_error();  // the end of the text
  return all;
}

Owned<SSL_CTX> make_context(const SSL_METHOD* method, const kube::TlsFiles& files) {
  Owned<SSL_CTX> context(SSL_CTX_new(method));
  require(context != nullptr, "cannot set up TLS");
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_ENABLE_PARTIAL_WRITE |
                                      SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_read_ahead(context.get(), 1);
  if (files.key.empty()) return context;

  bool is_leaf = true;
  for (const auto& certificate : certificates_in(files.certificate)) {
    require(std::exchange(is_leaf, false) ? SSL_CTX_use_certificate(context.get(), certificate.get()) == 1
                                          : SSL_CTX_add1_chain_cert(context.get(), certificate.get()) == 1,
            "cannot use the certificate");
  }
  char password[] = "";  // Without one, OpenSSL asks the terminal for it.
  const Owned<EVP_PKEY> key(PEM_read_bio_PrivateKey(source(files.key).get(), nullptr, nullptr, password));
  require(key && SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1, "cannot use the certificate's key");
  return context;
}

}  // namespace

Owned<SSL_CTX> server_context(const kube::TlsFiles& files) {
  return make_context(TLS_server_method(), files);
}

Owned<SSL_CTX> client_context(const kube::TlsFiles& files, bool verify) {
  auto context = make_context(TLS_client_method(), files);
  SSL_CTX_set_verify(context.get(), verify ? SSL_VERIFY_PEER : SSL_VERIFY_NONE, nullptr);
  X509_STORE* roots = SSL_CTX_get_cert_store(context.get());
  // As in Go and libcurl, a certificate in the bundle is trusted whether it is a root or not.
  X509_STORE_set_flags(roots, X509_V_FLAG_PARTIAL_CHAIN);
  for (const auto& certificate : certificates_in(files.authority))
    X509_STORE_add_cert(roots, certificate.get());
  if (verify && files.authority.empty()) X509_STORE_load_file(roots, "/etc/ssl/certs/ca-certificates.crt");
  ERR_clear_error();
  return context;
}

Stream::Stream(Loop& loop, Fd socket, Owned<SSL> tls)
    : socket_(std::move(socket)), tls_(std::move(tls)), watch_(loop, socket_.get()) {
  const int on = 1;
  ::setsockopt(socket_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (tls_) SSL_set_fd(tls_.get(), socket_.get());
}

// The callback is copied, since it may destroy this stream.
void Stream::notify() const {
  if (const auto callback = on_ready_) callback();
}

void Stream::await(bool input) {
  input &= !closed_;
  if (std::exchange(awaits_input_, input) != input) {
    const auto on_input = [this] {
      readable_ = true;
      notify();
    };
    watch_.on_readable(input ? std::function<void()>(on_input) : nullptr);
  }
  const bool output = (blocked() || tls_wants_output_) && !closed_;
  if (std::exchange(awaits_output_, output) != output) {
    const auto on_room = [this] {
      readable_ |= std::exchange(tls_wants_output_, false);
      notify();
    };
    watch_.on_writable(output ? std::function<void()>(on_room) : nullptr);
  }
}

// Zero means "later", unless the stream is now closed.
std::size_t Stream::count_or_fail(long result) {
  if (result > 0) return result;
  if (!tls_) {
    closed_ = result == 0 || (errno != EAGAIN && errno != EINTR);
    if (closed_) error_ = result == 0 ? "the connection was closed" : std::strerror(errno);
    return 0;
  }
  const int error = SSL_get_error(tls_.get(), static_cast<int>(result));
  tls_wants_output_ |= error == SSL_ERROR_WANT_WRITE;
  if (error == SSL_ERROR_WANT_READ || error == SSL_ERROR_WANT_WRITE) return 0;
  closed_ = true;
  error_ = openssl_error();
  return 0;
}

bool Stream::handshake() {
  if (!tls_ || SSL_is_init_finished(tls_.get()) == 1) return true;
  return count_or_fail(SSL_do_handshake(tls_.get())) > 0;
}

std::size_t Stream::receive(char* buffer, std::size_t size) {
  return count_or_fail(tls_ ? SSL_read(tls_.get(), buffer, static_cast<int>(size))
                            : ::recv(socket_.get(), buffer, size, 0));
}

std::size_t Stream::send(std::string_view bytes) {
  std::size_t sent = 0;
  while (sent < bytes.size() && !closed_) {
    const auto rest = bytes.substr(sent);
    const auto count = count_or_fail(tls_ ? SSL_write(tls_.get(), rest.data(), static_cast<int>(rest.size()))
                                          : ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
    if (count == 0) break;
    sent += count;
  }
  return sent;
}

std::string_view Stream::read() {
  thread_local std::array<char, largest_read> buffer;
  std::size_t size = 0;
  while (has_more() && size < buffer.size()) {
    const auto count = receive(buffer.data() + size, buffer.size() - size);
    size += count;
    // After a small message another read would most likely find nothing, and the loop reports what it would.
    readable_ = count > 0 && (count > small_read || (tls_ && SSL_has_pending(tls_.get()) == 1));
  }
  if (size > 0) last_input_ = now();
  if (inbox_.empty()) return {buffer.data(), size};
  return inbox_.append(buffer.data(), size);
}

// Swapping gives the memory back, where clear() would keep it.
void Stream::keep(std::string_view unconsumed) {
  if (unconsumed.size() != inbox_.size()) std::string(unconsumed).swap(inbox_);
}

void Stream::write(std::string_view bytes) {
  if (!blocked()) bytes.remove_prefix(send(bytes));
  if (!closed_) outbox_ += bytes;
}

void Stream::flush() {
  if (blocked()) outbox_.erase(0, closed_ ? outbox_.size() : send(outbox_));
  if (!blocked()) std::string().swap(outbox_);
}

void Stream::discard_unsent() const {
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
}

}  // namespace leasekeeper::relay
