#pragma once

#include <functional>
#include <memory>

#include "field/stage.h"

namespace leasekeeper::field {

// What a program is for, seen from outside. It is made before the program starts.
class Job {
 public:
  explicit Job(Stage& stage) : stage(stage) {}
  virtual ~Job() = default;

  // Asks for the work of this round. It makes every object that it needs, since a fault may have removed
  // them, and is called again if it throws.
  virtual void change(int round) = 0;
  virtual bool done(int round) = 0;

  virtual std::string breach() { return ""; }  // what happened that never may
  virtual void reload() {}

 protected:
  Stage& stage;
};

// An HTTP GET of a pod.
struct Page {
  int port = 0;  // 0: there is none
  std::string path;
  bool https = false;
};

struct Probe {
  Page page;
  int period = 10;
  int timeout = 1;
  int failures = 3;
  int delay = 0;
};

// An unmodified program, as its makers' manifests run it.
struct Program {
  std::string name;
  Words command;  // variables such as $(POD_NAMESPACE) are expanded
  Environment environment;
  bool elects = false;  // then it has two replicas
  double noise = 15;    // how many seconds its own random waits may add to a recovery
  int grace_period = 30;
  Probe liveness;
  Probe readiness;
  int metrics_port = 0;
  Page serves;  // what others need of it from one moment to the next
  bool only_leader_serves = false;
  Words cluster_roles;
  std::string rules;  // of a ClusterRole of its own, in YAML
  std::string crds;   // a folder that scripts/field.sh fills
  std::string crd;    // that of its job
  bool crd_is_optional = false;
  bool reloads = false;
  bool ignores_410 = false;  // It would never get over most faults, so it meets only the one about that.
  bool on_kubelet = false;
  std::string needs;  // another program
  std::function<std::unique_ptr<Job>(Stage&)> job;
};

template <typename Kind>
std::unique_ptr<Job> make(Stage& stage) {
  return std::make_unique<Kind>(stage);
}

// Each file in programs/ has one of these for each of its programs.
struct Listed {
  explicit Listed(Program program);
};

using Programs = std::vector<const Program*>;
Programs all_programs();  // by name

// A path below the folder where scripts/field.sh installs everything.
std::string installed(const std::string& path);

bool answers(const std::string& host, const Page& page, Duration timeout);

}  // namespace leasekeeper::field
