#pragma once

#include <string>

#include "base/json.h"

// What an onlooker can tell from a Pod.
namespace leasekeeper::cli {

// What makes a pod. One with no owner is its own workload, of the kind Pod.
struct Workload {
  std::string namespace_name;
  std::string kind;
  std::string name;

  auto operator<=>(const Workload&) const = default;
};

struct PodFacts {
  Workload workload;
  bool runs = false;
  long restarts = 0;  // of its containers, by the kubelet
};

PodFacts read_pod(const Json& pod);

// Electors call themselves by their pod's name, alone or before an underscore.
std::string pod_name_in(const std::string& holder);

}  // namespace leasekeeper::cli
