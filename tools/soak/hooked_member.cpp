// A replica in the hook form, with as much of a pod as that needs: a PID namespace that its containers share,
// a cgroup for the controller's container, and a service account's directory. It needs root.
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <mutex>

#include "soak/member.h"
#include "support/files.h"
#include "support/operator.h"

namespace leasekeeper::soak {
namespace {

using namespace support;

// The pod's PID 1, which reaps orphans. It is given the service account's directory and the cgroup's name.
constexpr auto pause_container = R"sh(set -e
mount -t tmpfs tmpfs /run
mkdir -p /run/cgroup /run/secrets/kubernetes.io
ln -s "$0" /run/secrets/kubernetes.io/serviceaccount
mount -t cgroup2 none /run/cgroup
own=/run/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup)/$1
mkdir "$own"
ln -s "${own#/run/}" /run/container
while :; do sleep 3600 & wait; done)sh";

class HookedMember final : public Member {
 public:
  HookedMember(Site& site, const std::string& name, std::string binary)
      : Member(name),
        site_(site),
        binary_(std::move(binary)),
        directory_(make_directory(site.directory() + "/" + name)),
        share_(make_directory(directory_ + "/share")),
        proxy_(site.api().port()) {
    const auto account = make_directory(directory_ + "/account");
    write_file(account + "/token", site.token());
    write_file(account + "/namespace", site.name_space());
    write_file(account + "/ca.crt", contents(site.api().ca_file()));
    write_file(directory_ + "/kubeconfig",
               fmt::format("current-context: x\ncontexts: [{{name: x, context: {{cluster: c, user: u}}}}]\n"
                           "clusters: [{{name: c, cluster: {{server: 'https://{0}', certificate-authority: "
                           "'{1}/ca.crt'}}}}]\n"
                           "users: [{{name: u, user: {{tokenFile: '{1}/token'}}}}]\n",
                           address(relay_port_), share_ + "/serviceaccount"));
    pause_.emplace(Launch{.command = {"unshare", "--pid", "--mount", "--fork", "--kill-child", "--mount-proc",
                                      "sh", "-c", pause_container, account, site.name_space() + "-" + name},
                          .log = directory_ + "/pause.log"});
    eventually("the pod's sandbox is up, which needs root", [this] {
      init_ = first_child(pause_->pid());
      return init_ != 0 && exists(cgroup() + "/cgroup.procs");
    });
    start_keeper();
    start_container();
  }

  ~HookedMember() override {
    const auto directory = cgroup() + "/../" + site_.name_space() + "-" + name();
    if (!within(patience, [&] { return empty_container() && ::rmdir(directory.c_str()) == 0; }))
      fmt::print("The cgroup of {} could not be removed.\n", name());
  }

  // A container whose shim is lost works unprotected, and the runbook says to restart it. That is done here.
  void tend() override {
    const std::lock_guard lock(mutex_);
    const bool is_over = !alive(main_) || !alive(shim_);
    if (is_over && !empty_container()) return;
    if (held_down > 0) return;
    if (!keeper_->running()) start_keeper();
    if (is_over) start_container();
  }

  bool is_up() override {
    const std::lock_guard lock(mutex_);
    return keeper_->running() && alive(main_);
  }

  Handle find(Part part) override {
    const std::lock_guard lock(mutex_);
    if (part == Part::keeper) return Handle(first_child(keepers_parent()));
    const pid_t pid = part == Part::shim ? shim_ : main_;
    return Handle(is_in_container(pid) ? pid : 0);
  }

  void terminate() override {
    const std::lock_guard lock(mutex_);
    if (is_in_container(main_)) Handle(main_).signal(SIGTERM);
    Handle(keepers_parent()).signal(SIGTERM);
  }

  void use_token(const std::string&) override {}  // client-go would go on with the revoked one for a minute.
  bool outlives_keeper() const override { return true; }
  bool runs_elector() const override { return true; }
  bool is_named(const std::string& identity) override {
    return get("/status").json()["identity"].text() == identity;
  }
  Proxy& proxy() override { return proxy_; }

 private:
  // As a runtime starts a container's process: inside the pod, and with its parent outside.
  Words in_pod(const Words& command) const {
    return Words{"nsenter",   fmt::format("--target={}", init_),
                 "--pid",     "--mount",
                 "--no-fork", "sh",
                 "-c",        R"("$@"; exit $?)",
                 "runtime"} +
           command;
  }

  Words in_container(const Words& command) const {
    return in_pod(Words{"sh", "-c", R"(echo 0 >/run/container/cgroup.procs && exec "$@")", "container"} +
                  command);
  }

  void start_keeper() {
    keeper_.emplace(Launch{
        .command = in_pod(Words{binary_, "run", "--mode=proxy", "--hook", "--share", share_, "--listen",
                                address(http_port_), "--proxy-listen", address(relay_port_)} +
                          keeper_flags),
        .log = directory_ + "/keeper.log",
        .environment = {{"POD_NAME", name()},
                        {"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
                        {"KUBERNETES_SERVICE_PORT", std::to_string(proxy_.port())}}});
    eventually(name() + "'s keeper answers", [this] { return get("/healthz").ok() || !keeper_->running(); });
  }

  // A fault may end either process as soon as it has started, and tend() then begins again.
  void start_container() {
    container_.emplace(
        Launch{.command = in_container(widget_operator(site_)),
               .log = directory_ + "/container.log",
               .environment = {{"POD_NAME", name()}, {"KUBECONFIG", directory_ + "/kubeconfig"}}});
    eventually(name() + "'s container starts",
               [this] { return !processes().empty() || !container_->running(); });
    main_ = first_child(container_->pid());
    must_run(in_container({share_ + "/leasekeeper", "shim", "--hook"}));
    shim_ = 0;
    for (const pid_t pid : processes()) shim_ = pid == main_ ? shim_ : pid;
  }

  // True once it is.
  bool empty_container() const {
    const auto left = processes();
    for (const pid_t pid : left) Handle(pid).signal(SIGKILL);
    return left.empty();
  }

  std::vector<pid_t> processes() const {
    std::vector<pid_t> all;
    for (const auto& line : lines(contents(cgroup() + "/cgroup.procs"))) all.push_back(std::stoi(line));
    return all;
  }

  bool is_in_container(pid_t pid) const {
    const auto all = processes();
    return std::count(all.begin(), all.end(), pid) > 0;
  }

  std::string cgroup() const { return fmt::format("/proc/{}/root/run/container", init_); }
  pid_t keepers_parent() { return keeper_->running() ? first_child(keeper_->pid()) : 0; }
  Response get(const std::string& path) const {
    return fetch({.url = "http://" + address(http_port_) + path, .timeout = 10s});
  }

  Site& site_;
  const std::string binary_;
  const std::string directory_;
  const std::string share_;
  const int http_port_ = reserve_port();
  const int relay_port_ = reserve_port();
  std::mutex mutex_;
  Proxy proxy_;
  std::optional<Process> pause_, keeper_, container_;
  pid_t init_ = 0, main_ = 0, shim_ = 0;
};

}  // namespace

std::unique_ptr<Member> make_hooked_keeper(Site& site, const std::string& name, const std::string& binary) {
  return std::make_unique<HookedMember>(site, name, binary);
}

}  // namespace leasekeeper::soak
