#pragma once

#include <string>

#include "support/api.h"
#include "support/process.h"
#include "support/record.h"

namespace leasekeeper::support {

struct Timings {
  Duration lease_duration;
  Duration renew_deadline;
  Duration retry_period;
};

inline constexpr Timings default_timings{15s, 10s, 2s};
inline constexpr Timings quarter_timings{4s, 2500ms, 500ms};

// An RBAC rule.
struct Right {
  std::string group;
  std::string resource;  // "pods", "pods/eviction"
  Words verbs;
  std::string name;  // empty: any
};

Right lease_right(const Words& verbs, const std::string& name = "");

struct SiteOptions {
  Timings timings = quarter_timings;
  std::string lease = "controller";
  // By default, all that an election can use: the Lease, its watch, the restart Lease and Events.
  std::optional<std::vector<Right>> rights;
};

// Where one controller is installed: a namespace of its own, a service account, a Lease's name and a record
// of work. Sites do not disturb each other, so many can share an API server.
class Site {
 public:
  static constexpr const char* account = "controller";

  explicit Site(Api api, SiteOptions options = {});

  const Api& api() const { return api_; }
  const Timings& timings() const { return options_.timings; }
  const std::string& name_space() const { return namespace_; }
  const std::string& directory() const { return directory_; }
  Record& record() { return record_; }

  std::string user() const;  // the account's user name
  const std::string& token() const { return token_; }
  std::string issue_token() const;

  // Both return once the API server acts on the change.
  void grant(const Right& right);
  void revoke_all();

  // The URL path of a collection in this namespace: path("pods"), path("deployments", "apps").
  std::string path(const std::string& resource, const std::string& group = "") const;

  const std::string& lease_name() const { return options_.lease; }
  std::string leases_path() const;
  std::string lease_path() const { return leases_path() + "/" + lease_name(); }
  Json lease() const { return api_.get(lease_path()); }  // absent if there is none
  std::string holder() const { return lease()["spec"]["holderIdentity"].text(); }
  std::int64_t term() const { return lease()["spec"]["leaseTransitions"].integer().value_or(0); }
  void await_renewals(int count) const;
  void re_create_lease(const Json& copy) const;  // as `kubectl replace --force` does

  // One replica of a pod template, as a Deployment or a ReplicaSet: create_workload("replicasets", "web").
  Json create_workload(const std::string& resource, const std::string& name) const;
  bool has_pod_of(const std::string& workload) const;

  // A Pod object, which no kubelet runs.
  Json create_pod(const std::string& name) const;

 private:
  bool allowed(const Right& right) const;
  void add_role(const std::vector<Right>& rights);

  Api api_;
  SiteOptions options_;
  std::string namespace_;
  std::string directory_;
  Record record_;
  std::string token_;
  std::vector<Right> granted_;
};

}  // namespace leasekeeper::support
