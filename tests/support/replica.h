#pragma once

#include <optional>
#include <string>

#include "support/proxy.h"
#include "support/site.h"

namespace leasekeeper::support {

enum class Form { wrapper, sidecar, attach };

struct ReplicaOptions {
  Form form = Form::wrapper;
  Words flags;              // for `run`; they override the site's Lease and timings, and the kubeconfig
  Words orders;             // for each test controller as it starts: see controller/orders.h
  Words command;            // instead of the test controller
  Environment environment;  // the keeper's; an empty value unsets one of the defaults
  bool start = true;        // else call start_keeper() and start_container()
  std::optional<uid_t> keeper_user;
  std::optional<uid_t> container_user;
  std::string keeper_errors;      // as in Launch
  std::string controller_output;  // the same, for standard output
  std::string binary;             // instead of $E2E_BINARY, or else this build's
};

// Stand-ins, in `flags`, `orders` and `command`, for what only the replica knows.
inline const std::string controller_url = "{controller}";  // its test controller's http://127.0.0.1:PORT
inline const std::string own_api_url = "{api}";            // its proxy
inline const std::string own_kubeconfig = "{kubeconfig}";  // which names that proxy
inline const std::string relay_kubeconfig = "{relay}";     // the one that proxy mode writes
inline const std::string relay_address = "{listen}";       // reserved even while the keeper is down

// Proxy mode, with no flag that says anything about the controller's election.
ReplicaOptions proxied(Words command, Form form = Form::wrapper, const Words& flags = {});

// What would be one pod: a keeper and its controller, which reach the API server through their own proxy. Its
// name is the pod's, so its identity is "<name>_<uuid>".
class Replica {
 public:
  // Returns once the keeper answers HTTP.
  Replica(Site& site, std::string name, ReplicaOptions options = {});

  const std::string& name() const { return name_; }
  const std::string& directory() const { return directory_; }
  std::string kubeconfig() const { return directory_ + "/kubeconfig"; }
  std::string relay_kubeconfig_path() const { return directory_ + "/relay.kubeconfig"; }
  std::string share() const { return directory_ + "/share"; }
  int http_port() const { return http_port_; }
  int controller_port() const { return controller_port_; }
  Proxy& proxy() { return proxy_; }

  // For real controllers, which need more rights than the site's account has. Call it before the start.
  void use_admin_token() const;

  // The controller's container holds the shim in the sidecar form, and the bare controller in the attach
  // form. The wrapper form has none. Starting either kills its previous process.
  void start_keeper();
  void start_container();
  Process& keeper() { return *keeper_; }
  Process& container() { return *container_; }
  Process& outermost() { return container_ ? *container_ : *keeper_; }  // the one above the controller
  pid_t shim_pid();
  std::string controller_log() const;
  std::string log() const;  // the keeper's, over all its starts

  // What the keeper says. Each gives nothing while the keeper does not answer.
  Response get(const std::string& path) const;
  Json status() const { return get("/status").json(); }
  bool leads() const { return get("/leader").ok(); }
  bool ready() const { return get("/readyz").ok(); }
  std::string identity() const { return status()["identity"].text(); }
  std::string state() const { return status()["controller"]["state"].text(); }
  std::string pressure() const { return status()["pressure"].text(); }
  pid_t controller_pid() const;    // 0 while there is none: for comparing with one that is known
  pid_t await_controller() const;  // its pid, once there is one
  int decisions(const std::string& decision) const;  // among the recent ones
  // The sum of the series whose labels contain `label`: metric("leasekeeper_pauses_total", "deadline").
  double metric(const std::string& name, const std::string& label = "") const;

  // What its test controllers say.
  std::vector<Run> runs() const { return site_.record().runs(name_); }
  Run await_run(std::size_t number) const;    // counted from 1; returns once that one has started
  void await_work() const;                    // done after this call
  void tell(const std::string& order) const;  // only the controller that runs now

 private:
  Words expand(Words words) const;
  Words controller_command() const;
  Words form_arguments() const;
  std::string attach_name() const;

  Site& site_;
  std::string name_;
  ReplicaOptions options_;
  std::string directory_;
  int http_port_ = reserve_port();
  int controller_port_ = reserve_port();
  int relay_port_ = reserve_port();
  Proxy proxy_;
  std::optional<Process> keeper_;
  std::optional<Process> container_;
};

// The test controller's command, for running it bare. It takes the replica's name from POD_NAME.
Words test_controller(Site& site, const Words& orders = {});

}  // namespace leasekeeper::support
