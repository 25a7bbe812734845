#pragma once

#include <functional>
#include <string>
#include <vector>

#include "soak/cluster.h"
#include "soak/member.h"

namespace leasekeeper::soak {

// Tokens that the API server really stops accepting: each is bound to a Secret, which the next one deletes.
class Tokens {
 public:
  void rotate(const support::Site& site, const std::vector<Member*>& members);

 private:
  std::mutex mutex_;
  int issued_ = 0;
};

struct Scene {
  Cluster& cluster;
  const support::Site& site;
  Tokens& tokens;
  std::vector<Member*> victims;
  Duration length;
  Duration severity;  // how late replies are, and how long a starved process waits for its turn
};

struct Fault {
  enum class Aim { leader, anyone, mortal, every_keeper, every_member };

  std::string name;
  Aim aim;  // `mortal` is anyone but the replica whose memory is followed through the whole run

  // Returns once the fault is over, or at once with nothing if there was no process to hit.
  std::function<std::optional<Effect>(const Scene&)> inflict;

  // These two must not meet. Ending a controller's wait takes a SIGCONT, which may undo a pause, and a shim
  // that is held up cannot mend that.
  bool continues_controller = false;
  bool holds_up_shim = false;
};

// Those of one world. Cluster has the control plane's.
const std::vector<Fault>& world_faults();

}  // namespace leasekeeper::soak
