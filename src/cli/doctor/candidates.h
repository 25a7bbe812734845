#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/fleet.h"
#include "cli/pod_facts.h"

// The controllers that have no keeper, and whether the label would give them one.
namespace leasekeeper::cli::doctor {

struct Candidate {
  std::optional<Workload> workload;  // none if the holder is no pod that we may list
  std::vector<std::string> leases;   // as NAMESPACE/NAME
  long restarts = 0;                 // in all of the workload's pods
  long leader_changes = 0;           // of the Lease that has had most
  std::string why_not;               // empty if the label would do
};

// Of the Leases that no keeper serves. Those that suffer most come first. An empty namespace stands for all.
std::vector<Candidate> find_candidates(Session& session, const std::string& namespace_name,
                                       const std::vector<NamedLease>& leases);

// The commands in these go to the cluster that `cluster` chose.
std::string candidates_text(const std::vector<Candidate>& candidates, const kube::ClusterChoice& cluster);
std::string candidates_json(const std::vector<Candidate>& candidates, const kube::ClusterChoice& cluster);

}  // namespace leasekeeper::cli::doctor
