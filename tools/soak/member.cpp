#include "soak/member.h"

#include <fmt/core.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <stdexcept>

#include "base/text.h"
#include "soak/history.h"
#include "support/client_go.h"
#include "support/files.h"
#include "support/growing_file.h"
#include "support/operator.h"

namespace leasekeeper::soak {
namespace {

using namespace support;

pid_t pid_if_running(Process& process) { return process.running() ? process.pid() : 0; }

ReplicaOptions replica_options(Site& site, Form form, const std::string& binary, bool is_proxied) {
  auto options =
      is_proxied ? proxied(widget_operator(site), form, keeper_flags)
                 : ReplicaOptions{.form = form,
                                  .flags = keeper_flags + Words{"--health-url", controller_url + "/healthz",
                                                                "--start-timeout", "5s"},
                                  .orders = {"fork=child", "stop-delay=100ms"}};
  options.binary = binary;
  return options;
}

class KeeperMember final : public Member {
 public:
  KeeperMember(Site& site, const std::string& name, Form form, const std::string& binary, bool proxied)
      : Member(name),
        site_(site),
        sidecar_(form == Form::sidecar),
        proxied_(proxied),
        replica_(site, name, replica_options(site, form, binary, proxied)) {}

  void tend() override {
    const std::lock_guard lock(mutex_);
    if (held_down > 0) return;
    if (has_ended(replica_.keeper())) replica_.start_keeper();
    if (sidecar_ && has_ended(replica_.container())) replica_.start_container();
  }

  bool is_up() override {
    const std::lock_guard lock(mutex_);
    return replica_.keeper().running() && replica_.outermost().running();
  }

  Handle find(Part part) override {
    const std::lock_guard lock(mutex_);
    const pid_t keeper = pid_if_running(replica_.keeper());
    // In proxy mode a sidecar's first process is only the keeper's parent.
    if (part == Part::keeper) return Handle(sidecar_ && proxied_ ? first_child(keeper) : keeper);
    const pid_t shim = sidecar_ ? pid_if_running(replica_.container()) : first_child(keeper);
    return Handle(part == Part::shim ? shim : first_child(shim));
  }

  void terminate() override {
    const std::lock_guard lock(mutex_);
    if (sidecar_) replica_.container().signal(SIGTERM);
    replica_.keeper().signal(SIGTERM);
  }

  void use_token(const std::string& token) override {
    site_.api().write_kubeconfig(replica_.kubeconfig(), proxy().url(), token, site_.name_space());
  }

  bool outlives_keeper() const override { return sidecar_; }
  bool runs_elector() const override { return proxied_; }
  bool is_named(const std::string& identity) override {
    return proxied_ ? replica_.identity() == identity : identity.starts_with(name() + "_");
  }
  Proxy& proxy() override { return replica_.proxy(); }

 private:
  bool has_ended(Process& process) const {
    const auto status = process.status();
    if (status && status != 0 && status != 128 + SIGKILL && status != 128 + SIGTERM) {
      throw std::runtime_error(fmt::format("a process of {} exited with status {}", name(), *status));
    }
    return status.has_value();
  }

  const Site& site_;
  const bool sidecar_;
  const bool proxied_;
  std::mutex mutex_;
  Replica replica_;
};

// A line of klog's begins "I1225 19:04:50.123456".
Time logged_at(const std::string& line) {
  const auto wall = std::chrono::system_clock::now();
  const Time boot = now();
  const auto today = parse_time(format_time(wall).substr(0, 11) + line.substr(6, 15) + "Z");
  if (!today) throw std::runtime_error("no time in this line of kube-scheduler's log: " + line);
  const Duration age = wall - *today;
  return boot - (age < -12h ? age + 24h : age);
}

class SchedulerMember final : public Member {
 public:
  explicit SchedulerMember(Site& site)
      : Member(client_go),
        site_(site),
        directory_(make_directory(site.directory() + "/" + client_go)),
        log_(directory_ + "/kube-scheduler.log"),
        proxy_(site.api().port()) {
    start();
  }

  void tend() override {
    const std::lock_guard lock(mutex_);
    const Time seen = now();
    const bool running = process_->running();
    const bool works = running && !terminated_ && !stopped(process_->pid());
    for (const auto& line : log_.new_lines()) read(line);
    if (works && led_since_ <= seen) note("work", seen);
    if (!running && held_down == 0) start();
  }

  bool is_up() override {
    const std::lock_guard lock(mutex_);
    return process_->running();
  }

  Handle find(Part) override {
    const std::lock_guard lock(mutex_);
    return Handle(pid_if_running(*process_));
  }

  // The signal cancels its work and its election together.
  void terminate() override {
    const std::lock_guard lock(mutex_);
    terminated_ = true;
    process_->signal(SIGTERM);
  }

  void use_token(const std::string&) override {}  // It needs an administrator's.
  bool outlives_keeper() const override { return false; }
  bool runs_elector() const override { return true; }
  bool is_named(const std::string&) override { return false; }
  Proxy& proxy() override { return proxy_; }

 private:
  void start() {
    const Api& api = site_.api();
    const auto kubeconfig = api.write_kubeconfig(directory_ + "/kubeconfig", proxy_.url(), api.admin_token());
    terminated_ = false;
    led_since_ = never;
    process_.emplace(Launch{
        .command = kube_scheduler(kubeconfig) + election_flags(site_) + Words{"--vmodule=leaderelection=5"},
        .log = log_.path(),
        .environment = {{"TZ", "UTC"}}});
  }

  void read(const std::string& line) {
    if (contains(line, "successfully acquired lease")) note("start", led_since_ = logged_at(line));
    if (terminated_ || led_since_ == never) return;
    if (contains(line, "successfully renewed lease")) note("renewed", logged_at(line));
    if (contains(line, "failed to renew lease")) note("gave-up", logged_at(line));
  }

  void note(const std::string& event, Time time) {
    const pid_t pid = process_->pid();
    append_file(site_.record().path(), format_entry({time, event, pid, pid, client_go, "-", "-", "-"}));
  }

  Site& site_;
  const std::string directory_;
  std::mutex mutex_;
  GrowingFile log_;
  Proxy proxy_;
  std::optional<Process> process_;
  Time led_since_ = never;
  bool terminated_ = false;
};

}  // namespace

pid_t first_child(pid_t parent) {
  const auto found = parent == 0 ? std::vector<pid_t>{} : children(parent);
  return found.empty() ? 0 : found.front();
}

Handle::Handle(pid_t pid) : pid_(pid), fd_(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))) {}

bool Handle::signal(int number) const {
  return ::syscall(SYS_pidfd_send_signal, fd_.get(), number, nullptr, 0) == 0;
}

std::unique_ptr<Member> make_keeper(Site& site, const std::string& name, Form form, const std::string& binary,
                                    bool proxied) {
  return std::make_unique<KeeperMember>(site, name, form, binary, proxied);
}

std::unique_ptr<Member> make_scheduler(Site& site) { return std::make_unique<SchedulerMember>(site); }

}  // namespace leasekeeper::soak
