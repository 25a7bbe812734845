#pragma once

#include <memory>
#include <string>

#include "core/reporting/decision.h"
#include "core/reporting/status.h"
#include "relay/counts.h"

namespace leasekeeper::keeper {

// What /metrics serves.
class Metrics {
 public:
  Metrics();
  ~Metrics();

  void count(const Decision& decision);
  void count_call(std::string_view call, Duration latency, Outcome outcome);  // "read", "write" or "probe"
  void count(const relay::Counts& counts);
  void count_keeper_restarts(int count);

  int restarts() const;
  std::string text(const Status& status, const std::string& namespace_name, const std::string& lease);

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace leasekeeper::keeper
