#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include <filesystem>
#include <stdexcept>

#include "base/log.h"
#include "process/shim_port.h"

namespace leasekeeper::process {
namespace {

namespace fs = std::filesystem;

// Held for as long as the keeper lives, since two keepers in one folder would take each other's socket.
Fd claim_folder(const std::string& folder) {
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  const auto what = fmt::format("cannot use {} for --share; mount a writable volume there", folder);
  Fd lock(checked(::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), what));
  checked(::access(folder.c_str(), W_OK), what);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) < 0) {
    throw std::runtime_error(fmt::format("another keeper uses --share {}; give each its own folder", folder));
  }
  return lock;
}

// By a rename, because a shim may be running from the old copy, or about to start.
void install_program(const fs::path& folder) {
  const auto partial = folder / ".leasekeeper.partial";
  fs::remove(partial);
  fs::copy_file("/proc/self/exe", partial);
  fs::permissions(partial, static_cast<fs::perms>(0755));
  fs::rename(partial, folder / "leasekeeper");
}

class SidecarPort final : public ShimPort {
 public:
  SidecarPort(Loop& loop, const std::string& folder, const Setup& setup, Listener listener)
      : ShimPort(loop, setup, std::move(listener)),
        lock_(claim_folder(folder)),
        socket_(listen_in(folder)),
        watch_(loop, socket_.get()) {
    install_program(folder);
    watch_.on_readable([this] { accept(); });
  }

 private:
  // The first shim settles which user the controller runs as, and nobody displaces one that is connected.
  void accept() {
    Fd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    ucred peer{};
    socklen_t size = sizeof peer;
    if (!socket || ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0) return;

    if (!connected() && shim_user_.value_or(peer.uid) == peer.uid) {
      peer_user_ = peer.uid;
      open(std::move(socket));
    } else if (!std::exchange(complained_, true)) {
      log::warn("refused a second shim, of UID {}: a keeper looks after one controller", peer.uid);
    }
  }

  void on_report(const Report& report) override {
    shim_user_ = peer_user_;
    ShimPort::on_report(report);
  }

  Fd lock_;
  Fd socket_;
  FdWatch watch_;
  uid_t peer_user_ = 0;
  std::optional<uid_t> shim_user_;
  bool complained_ = false;
};

}  // namespace

std::unique_ptr<Port> share(Loop& loop, const std::string& folder, const Setup& setup,
                            Port::Listener listener) {
  return std::make_unique<SidecarPort>(loop, folder, setup, std::move(listener));
}

}  // namespace leasekeeper::process
