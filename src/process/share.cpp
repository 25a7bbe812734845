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
#include "process/tree.h"

namespace leasekeeper::process {
namespace {

namespace fs = std::filesystem;

constexpr Duration container_interval = 5ms;
constexpr Duration container_patience = 2s;
constexpr Duration late_container_interval = 500ms;

// Held for as long as the keeper lives, since two keepers in one directory would take each other's socket.
Fd claim_directory(const std::string& directory) {
  std::error_code ignored;
  fs::create_directories(directory, ignored);
  const auto what = fmt::format("cannot use {} for --share; mount a writable volume there", directory);
  Fd lock(checked(::open(directory.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), what));
  checked(::access(directory.c_str(), W_OK), what);
  if (::flock(lock.get(), LOCK_EX | LOCK_NB) < 0) {
    throw std::runtime_error(
        fmt::format("another keeper uses --share {}; give each its own directory", directory));
  }
  return lock;
}

// By a rename, because a shim may be running from the old copy, or about to start. Others may write in
// the directory, so the file is reached only through its descriptor, never by a name that they could
// redirect.
void install_program(const fs::path& directory) {
  const auto partial = directory / ".leasekeeper.partial";
  const auto what =
      fmt::format("cannot copy this program into {}; give it a volume with room", directory.string());
  ::unlink(partial.c_str());
  {
    const Fd program(checked(::open("/proc/self/exe", O_RDONLY | O_CLOEXEC), what));
    const Fd copy(checked(::open(partial.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700), what));
    while (checked(static_cast<int>(::sendfile(copy.get(), program.get(), nullptr, 1 << 30)), what) > 0)
      continue;
    checked(::fchmod(copy.get(), 0755), what);
  }
  checked(::rename(partial.c_str(), (directory / "leasekeeper").c_str()), what);
}

class SidecarPort final : public ShimPort {
 public:
  SidecarPort(Loop& loop, const std::string& directory, bool hooked, const Setup& setup, Listener listener,
              CgroupCheck is_empty)
      : ShimPort(loop, setup, std::move(listener)),
        hooked_(hooked),
        is_empty_(std::move(is_empty)),
        lock_(claim_directory(directory)),
        socket_(listen_in(directory)),
        watch_(loop, socket_.get()),
        container_timer_(loop, [this] { look_at_container(); }),
        late_timer_(loop, [this] { look_again(); }) {
    install_program(directory);
    watch_.on_readable([this] { accept(); });
  }

 private:
  // The first shim settles which user the controller runs as, and nobody displaces one that has reported.
  void accept() {
    Fd socket(::accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) return;

    const uid_t user = peer_user(socket);
    if (!(connected() && peer_reported_) && shim_user_.value_or(user) == user) {
      late_timer_.set(never);
      peer_reported_ = false;
      peer_user_ = user;
      if (hooked_) peer_cgroup_ = cgroup_of(peer_process(socket));
      open(std::move(socket));
    } else if (!std::exchange(complained_, true)) {
      log::warn("refused a second shim, of UID {}: a keeper looks after one controller", user);
    }
  }

  void on_report(const Report& report) override {
    shim_user_ = peer_user_;
    cgroup_ = peer_cgroup_;
    peer_reported_ = true;
    last_ = report;
    ShimPort::on_report(report);
  }

  // The runtime kills a hooked shim with its container, often before it can say that the controller has gone.
  void on_lost() override {
    if (!hooked_ || !peer_reported_ || last_.is_last()) return report_loss();
    watch_.on_readable(nullptr);
    give_up_at_ = now() + container_patience;
    look_at_container();
  }

  void look_at_container() {
    if (!report_if_empty() && now() < give_up_at_) return container_timer_.set_after(container_interval);
    watch_.on_readable([this] { accept(); });
    report_loss();
  }

  void report_loss() {
    ShimPort::on_lost();
    if (hooked_ && last_.may_lead() && !last_.is_last()) late_timer_.set_after(late_container_interval);
  }

  // Until a former leader's container is empty, the relay refuses every write.
  void look_again() {
    if (report_if_empty()) return ShimPort::on_lost();
    late_timer_.set_after(late_container_interval);
  }

  bool report_if_empty() {
    if (!is_empty_(cgroup_)) return false;
    last_ = {.sequence = last_.sequence,
             .state = ControllerState::stopped,
             .process = last_.process,
             .ending = last_.state == ControllerState::stopping ? last_.ending : Ending::exited,
             .exit_status = unknown_status,
             .quitting = unknown_status};
    ShimPort::on_report(last_);
    return true;
  }

  const bool hooked_;
  const CgroupCheck is_empty_;
  Fd lock_;
  Fd socket_;
  FdWatch watch_;
  Timer container_timer_;
  Timer late_timer_;
  std::string cgroup_;  // of the shim that sent `last_`
  Report last_;
  Time give_up_at_;
  uid_t peer_user_ = 0;
  std::string peer_cgroup_;
  bool peer_reported_ = false;
  std::optional<uid_t> shim_user_;
  bool complained_ = false;
};

}  // namespace

std::unique_ptr<Port> share(Loop& loop, const std::string& directory, bool hooked, const Setup& setup,
                            Port::Listener listener, CgroupCheck is_empty) {
  return std::make_unique<SidecarPort>(loop, directory, hooked, setup, std::move(listener),
                                       std::move(is_empty));
}

}  // namespace leasekeeper::process
