#pragma once

#include <memory>

#include "support/site.h"

namespace leasekeeper::support {

// While it lives, API Priority and Fairness answers the site's service account with real 429s.
class Throttle {
 public:
  enum class Scope {
    everything,
    all_but_leases,  // as with the chart's FlowSchema
  };

  // Returns once requests are being rejected.
  Throttle(const Site& site, Scope scope);
  ~Throttle();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace leasekeeper::support
