#include "support/control_plane.h"

#include <fcntl.h>
#include <sys/file.h>

#include <stdexcept>

#include "base/text.h"
#include "support/files.h"
#include "support/scratch.h"
#include "support/sockets.h"

namespace leasekeeper::support {
namespace {

constexpr Duration start_patience = 3min;

Api prepare_files() {
  const auto folder = scratch_directory("control-plane");
  const auto token = make_uuid();
  write_file(folder + "/port", std::to_string(reserve_port()));
  write_file(folder + "/admin-token", token);
  write_file(folder + "/tokens.csv", token + ",admin,admin,system:masters\n");
  Api api(folder);
  make_certificate(api.serving_certificate(), "/CN=kube-apiserver");
  make_certificate(api.client_ca(), "/CN=clients");
  make_certificate({folder + "/accounts.crt", folder + "/accounts.key"}, "/CN=service-accounts");
  return api;
}

}  // namespace

ControlPlane::ControlPlane(Words api_server_flags)
    : api_(prepare_files()),
      api_server_flags_(std::move(api_server_flags)),
      etcd_url_("http://" + address(reserve_port())),
      etcd_peer_url_("http://" + address(reserve_port())) {
  start_etcd();
  start_api_server();
  wait_until_ready();
}

void ControlPlane::start_etcd() {
  etcd_.emplace(Launch{
      .command = {"etcd", "--data-dir=" + api_.directory() + "/etcd", "--unsafe-no-fsync",
                  "--listen-client-urls=" + etcd_url_, "--advertise-client-urls=" + etcd_url_,
                  "--listen-peer-urls=" + etcd_peer_url_, "--initial-advertise-peer-urls=" + etcd_peer_url_,
                  "--initial-cluster=default=" + etcd_peer_url_},
      .log = api_.directory() + "/etcd.log"});
}

void ControlPlane::start_api_server() {
  const auto& folder = api_.directory();
  const Words command = {"kube-apiserver",
                         "--etcd-servers=" + etcd_url_,
                         "--bind-address=127.0.0.1",
                         "--secure-port=" + std::to_string(api_.port()),
                         "--advertise-address=127.0.0.1",
                         "--endpoint-reconciler-type=none",
                         "--service-cluster-ip-range=10.96.0.0/24",
                         "--tls-cert-file=" + api_.ca_file(),
                         "--tls-private-key-file=" + api_.serving_certificate().key_file,
                         "--client-ca-file=" + api_.client_ca().certificate_file,
                         "--token-auth-file=" + folder + "/tokens.csv",
                         "--authorization-mode=RBAC",
                         "--service-account-issuer=https://kubernetes.default.svc",
                         "--service-account-key-file=" + folder + "/accounts.crt",
                         "--service-account-signing-key-file=" + folder + "/accounts.key"};
  api_server_.emplace(Launch{.command = command + api_server_flags_,
                             .log = folder + "/kube-apiserver.log",
                             .environment = {{"GOGC", "400"}}});
}

bool ControlPlane::ready() const { return fetch(api_.request("GET", "/readyz")).ok(); }

void ControlPlane::wait_until_ready() {
  const auto ready_or_failed = [this] {
    for (Process* server : {&*etcd_, &*api_server_}) {
      if (!server->running()) throw std::runtime_error("the control plane exited:\n" + server->log());
    }
    return ready();
  };
  eventually("the API server is ready", ready_or_failed, start_patience);
}

Fd await_turn_to_start(const Api& api) {
  Fd lock(checked(::open(api.directory().c_str(), O_RDONLY | O_CLOEXEC), api.directory()));
  checked(::flock(lock.get(), LOCK_EX), "cannot lock " + api.directory());
  return lock;
}

}  // namespace leasekeeper::support
