#pragma once

#include <string>
#include <vector>

#include "e2e/e2e.h"

// Cases run one after another on the node that node/run starts. To add some, list their file in meson.build.
namespace leasekeeper::support {

struct Pod {
  Json object;

  std::string name() const { return object["metadata"]["name"].text(); }
  std::string address() const { return object["status"]["podIP"].text(); }
  bool ready() const;
  Json container(const std::string& name) const;  // its status
  int restarts(const std::string& container) const;

  Json keeper_status() const;  // absent while the keeper does not answer
  std::string controller_state() const { return keeper_status()["controller"]["state"].text(); }

  // To the container's first process, from outside the pod.
  void signal(const std::string& container, int number) const;
  pid_t first_process(const std::string& container) const;  // as the node numbers it
  pid_t keeper_process() const;                             // in proxy mode, below its parent

  std::string volume(const std::string& type) const;  // the kubelet's directory for those of this type
};

// Keeps one of the node's programs stopped.
class StoppedComponent {
 public:
  explicit StoppedComponent(const std::string& name);
  StoppedComponent(const StoppedComponent&) = delete;
  StoppedComponent& operator=(const StoppedComponent&) = delete;
  ~StoppedComponent();

 private:
  pid_t pid_;
};

// A namespace under the `restricted` profile, with a service account "controller" that has no rights yet.
// Pods can mount the claim "site" at /site, which is site().directory(), and use these images:
//   localhost/leasekeeper:dev   the Dockerfile's
//   localhost/busybox:test      a shell, and no C library
//   localhost/alpine:test       the same, with musl
//   localhost/distroless:test   no programs at all
//   localhost/controller:test   a shell and /test-controller. Give it /site/record, and POD_NAME.
//   localhost/operator:test     nothing but the test operator, as its entry point /manager, and the user 1234
// When a case ends with an exception, as from REQUIRE or EVENTUALLY, the pods' logs are shown.
class Release {
 public:
  explicit Release(const Timings& timings = quarter_timings);  // for controllers that elect by themselves
  Release(const Release&) = delete;
  Release& operator=(const Release&) = delete;
  ~Release();

  Site& site() { return site_; }

  // In this namespace. They throw unless they succeed, and return the output.
  std::string kubectl(const Words& arguments, const std::string& input = "") const;
  std::string helm(const Words& arguments, const std::string& input = "") const;

  // Installs or upgrades the chart as "controller", with values.yaml here and then `values`, which is YAML.
  // It returns once the rollout is over.
  void install(const std::string& values = "");
  void upgrade_without_waiting(const std::string& values);
  void await_rollout(const std::string& deployment = "controller") const;
  // After `break_it` has changed the pod template, the old pods stay and work, at a Lease duration of 6s.
  void require_rollout_stalls(const std::function<void()>& break_it);

  std::vector<Pod> pods() const;
  Pod pod(const std::string& name) const;
  Pod standby() const;

  // Returns once the holder of the Lease "controller" has done work after this call.
  Pod await_leader();
  std::vector<Run> runs() { return site_.record().runs(); }
  std::string overlaps() { return site_.record().overlaps(); }
  void tell(const std::string& order) const;  // every test controller that runs now

 private:
  Finished run_here(const std::string& program, const Words& arguments, const std::string& input = "") const;
  void share_directory() const;
  void show_logs() const;

  Site site_;
};

}  // namespace leasekeeper::support
