#pragma once

#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// Where the replicas write down whose turn it is to restart.
class TurnStore {
 public:
  struct Claim {
    std::string name;     // "<time> <identity>"; empty if the turn is free
    std::string renewal;  // changes whenever it is renewed
    Duration length{};
    Time began = never;  // these two are of the last turn, by its holder's clock, if the store keeps them
    Time ended = long_ago;
  };

  // Always-on mode has a Lease for it, <lease>-restart. Proxy mode has no permission but the controller's, so
  // there it is an annotation on a Lease that the replicas all campaign for.
  explicit TurnStore(const Settings& settings) : settings_(settings) {}

  // Then it is created if need be, and a turn is renewed until the new process is ready.
  bool has_own_lease() const { return settings_.policy().rolling_restarts; }
  Duration length() const;  // of a turn, which is enough for a whole restart
  Duration spread() const;  // over which replicas scatter if they cannot take turns

  Claim read(const Step& step, const LeaseRecord& record) const;
  // An empty `claim` frees the turn.
  LeaseWrite write(const Step& step, const std::optional<LeaseRecord>& base, const std::string& claim) const;

 private:
  const Settings& settings_;
};

}  // namespace leasekeeper
