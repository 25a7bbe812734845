#include "process/channel.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/log.h"

namespace leasekeeper::process {
namespace {

constexpr int socket_type = SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC;

// Goes through the directory's descriptor, because a socket's path may not be longer than 107 bytes.
class SocketPath {
 public:
  explicit SocketPath(const std::string& directory)
      : directory_(::open(directory.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
    fmt::format("/proc/self/fd/{}/keeper.sock", directory_.get())
        .copy(address_.sun_path, sizeof address_.sun_path);
  }
  const char* text() const { return address_.sun_path; }
  const sockaddr* address() const { return reinterpret_cast<const sockaddr*>(&address_); }

 private:
  Fd directory_;
  sockaddr_un address_{.sun_family = AF_UNIX};
};

Fd make_socket() { return Fd(checked(::socket(AF_UNIX, socket_type, 0), "cannot create a socket")); }

ucred peer_of(const Fd& socket) {
  ucred peer{.uid = static_cast<uid_t>(-1)};
  socklen_t size = sizeof peer;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
  return peer;
}

}  // namespace

Channel::Channel(Loop& loop, Fd socket, std::function<void(Message)> on_message,
                 std::function<void()> on_closed)
    : socket_(std::move(socket)),
      watch_(loop, socket_.get()),
      on_message_(std::move(on_message)),
      on_closed_(std::move(on_closed)) {
  watch_.on_readable([this] { receive(); });
}

void Channel::receive() {
  std::array<char, longest_message> buffer;
  const auto count = ::recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  // A peer that exits with our messages unread causes ECONNRESET, ahead of its own last words.
  if (count < 0 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET)) return;

  // The callbacks are copied, since they may destroy this channel.
  if (auto message = count > 0 ? decode({buffer.data(), static_cast<std::size_t>(count)}) : std::nullopt) {
    const auto on_message = on_message_;
    return on_message(std::move(*message));
  }
  if (count > 0) log::warn("closing a connection on the shim's socket: it sent a malformed message");
  watch_.on_readable(nullptr);
  const auto on_closed = on_closed_;
  on_closed();
}

void Channel::send(const Message& message) {
  unsent_ = encode(message);
  flush();
}

// Other errors mean that the peer has gone, which receive() reports once it has read all that came before.
void Channel::flush() {
  const bool full = ::send(socket_.get(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL) < 0 &&
                    errno == EAGAIN;
  watch_.on_writable(full ? std::function<void()>([this] { flush(); }) : nullptr);
}

std::pair<Fd, Fd> make_socket_pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, socket_type, 0, ends.data()), "cannot create a socket");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd listen_in(const std::string& directory) {
  const auto what = fmt::format("cannot listen on {}/keeper.sock", directory);
  const SocketPath path(directory);
  Fd socket = make_socket();
  ::unlink(path.text());
  // The mode is set by the umask: a chmod afterwards could be sent elsewhere by a symbolic link.
  const auto mask = ::umask(0111);
  const int bound = ::bind(socket.get(), path.address(), sizeof(sockaddr_un));
  ::umask(mask);
  checked(bound, what);
  checked(::listen(socket.get(), 8), what);
  return socket;
}

Fd connect_in(const std::string& directory) {
  Fd socket = make_socket();
  if (::connect(socket.get(), SocketPath(directory).address(), sizeof(sockaddr_un)) < 0) return {};
  return socket;
}

uid_t peer_user(const Fd& socket) { return peer_of(socket).uid; }
pid_t peer_process(const Fd& socket) { return peer_of(socket).pid; }

}  // namespace leasekeeper::process
