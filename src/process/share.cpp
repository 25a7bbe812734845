#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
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

// By a rename, because a shim may be running from the old copy, or about to start. Others may write in
// the folder, so the file is reached only through its descriptor, never by a name that they could redirect.
void install_program(const fs::path& folder) {
  const auto partial = folder / ".leasekeeper.partial";
  const auto what =
      fmt::format("cannot copy this program into {}; give it a volume with room", folder.string());
  ::unlink(partial.c_str());
  {
    const Fd program(checked(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC), what));
    const Fd copy(checked(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700), what));
    while (checked(static_cast<int>(::sendfile(copy.get(), program.get(), nullptr, 1 << 30)), what) > 0)
      continue;
    checked(::fchmod(copy.get(), 0755), what);
  }
  checked(::rename(partial.c_str(), (folder / "leasekeeper").c_str()), what);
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
  // The first shim settles which user the controller runs as, and nobody displaces one that has reported.
  void accept() {
    Fd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) return;

    const uid_t user = peer_user(socket);
    if (!(connected() && peer_reported_) && shim_user_.value_or(user) == user) {
      peer_reported_ = false;
      peer_user_ = user;
      open(std::move(socket));
    } else if (!std::exchange(complained_, true)) {
      log::warn("refused a second shim, of UID {}: a keeper looks after one controller", user);
    }
  }

  void on_report(const Report& report) override {
    shim_user_ = peer_user_;
    peer_reported_ = true;
    ShimPort::on_report(report);
  }

  Fd lock_;
  Fd socket_;
  FdWatch watch_;
  uid_t peer_user_ = 0;
  bool peer_reported_ = false;
  std::optional<uid_t> shim_user_;
  bool complained_ = false;
};

}  // namespace

std::unique_ptr<Port> share(Loop& loop, const std::string& folder, const Setup& setup,
                            Port::Listener listener) {
  return std::make_unique<SidecarPort>(loop, folder, setup, std::move(listener));
}

}  // namespace leasekeeper::process
