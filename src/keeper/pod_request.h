#pragma once

#include <optional>
#include <string>

#include "keeper/api_access.h"

namespace leasekeeper::keeper {

// A change to our own pod, repeated until the API server accepts it. A refusal is named once.
class PodRequest {
 public:
  PodRequest(Loop& loop, ApiAccess& api, std::string flag, Duration retry_period);

  // Replaces what was asked for before. Requests go one at a time, so the last one asked for lands last.
  void ask(kube::ApiRequest request);
  void withdraw() { wanted_.reset(); }

 private:
  void send();

  ApiAccess& api_;
  const std::string flag_;
  const Duration retry_period_;
  std::optional<kube::ApiRequest> wanted_;
  bool superseded_ = false;
  bool complained_ = false;
  kube::CallHandle call_;
  Timer timer_;
};

}  // namespace leasekeeper::keeper
