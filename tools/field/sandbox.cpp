#include "field/sandbox.h"

#include <fmt/core.h>

#include <atomic>
#include <csignal>

#include "base/file.h"
#include "field/program.h"
#include "support/files.h"

namespace leasekeeper::field {
namespace {

// The pod's PID 1. The sidecar sees this machine's files, and the container those in /run/root.
constexpr auto pause_container = R"sh(set -e
hostname "$NAME"
ip link set lo up
mount -t tmpfs tmpfs /run
account=secrets/kubernetes.io/serviceaccount
mkdir -p /run/leasekeeper/serviceaccount /run/secrets/kubernetes.io /run/root
ln -s "$ACCOUNT" /run/$account
cd /run/root
mkdir -p tmp data var/lib/eg/wasm
ln -s ../run var/run
share() { mkdir -p "./$2" && mount --no-mtab --rbind "$1" "./$2"; }
for folder in /usr /etc /dev /sys /proc "$TOOLS"; do share "$folder" "$folder"; done
for folder in bin sbin lib lib64; do ln -s usr/$folder $folder; done
share "$CONFIG" config
share "$CONFIG" certs
share /run/leasekeeper run/leasekeeper
share "$CONTAINERS_ACCOUNT" run/$account
echo ready
while :; do sleep 3600 & wait; done)sh";

constexpr auto plug_in = R"sh(set -e
ip link add "$0" master pods up type veth peer name eth0 netns "$1"
nsenter --target="$1" --net sh -c "ip address add $2/16 dev eth0 && ip link set eth0 up")sh";

}  // namespace

Sandbox::Sandbox(Stage& stage, bool has_keeper) {
  static std::atomic<int> count = 0;
  const int number = count++;
  name_ = fmt::format("{}-{}", stage.program().name, number);
  address_ = fmt::format("10.96.{}.{}", 1 + number / 250, 1 + number % 250);
  directory_ =
      make_directory(fmt::format("{}/{}-{}", stage.site().directory(), has_keeper ? "kept" : "stock", name_));
  cgroup_ = make_directory(environment("FIELD_CGROUP") + "/" + name_);

  const auto account = make_directory(directory_ + "/account");
  write_file(account + "/token", stage.site().token());
  write_file(account + "/namespace", stage.site().name_space());
  write_file(account + "/ca.crt", contents(stage.site().api().ca_file()));
  const auto home = environment("FIELD_HOME");
  pause_.emplace(
      Launch{.command = {"unshare", "--pid", "--mount", "--net", "--uts", "--fork", "--kill-child",
                         "--mount-proc", "sh", "-c", pause_container},
             .log = directory_ + "/pause.log",
             .environment = {{"NAME", name_},
                             {"ACCOUNT", account},
                             {"CONTAINERS_ACCOUNT", has_keeper ? "/run/leasekeeper/serviceaccount" : account},
                             {"CONFIG", stage.config_directory()},
                             {"TOOLS", home.substr(0, home.rfind('/'))}}});
  eventually(name_ + "'s sandbox is up", [this] { return pause_->logged("ready"); });
  init_ = children(pause_->pid()).at(0);
  must_run({"sh", "-c", plug_in, fmt::format("pod{}", number), std::to_string(init_), address_});
}

Words Sandbox::in_sidecar(const Words& command) const {
  const Words enter{"nsenter",  fmt::format("--target={}", init_), "--pid", "--mount", "--net", "--uts",
                    "--no-fork"};
  return enter + Words{"sh", "-c", R"("$@"; exit $?)", "runtime"} + command;
}

Words Sandbox::in_container(const Words& command) const {
  return in_sidecar(Words{"sh", "-c", R"(echo 0 >"$0/cgroup.procs" && exec chroot /run/root "$@")", cgroup_} +
                    command);
}

std::vector<pid_t> Sandbox::container_processes() const {
  std::vector<pid_t> all;
  for (const auto& line : lines(contents(cgroup_ + "/cgroup.procs"))) all.push_back(std::stoi(line));
  std::erase(all, 0);  // one that is ending
  return all;
}

void Sandbox::empty_container() const {
  eventually(name_ + "'s container is empty", [this] {
    const auto left = container_processes();
    for (const pid_t pid : left) ::kill(pid, SIGKILL);
    return left.empty();
  });
}

}  // namespace leasekeeper::field
