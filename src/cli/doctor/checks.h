#pragma once

#include <string>
#include <vector>

#include "cli/fleet.h"
#include "keeper/options.h"

// What `doctor` looks at. No check stores anything on the API server.
namespace leasekeeper::cli::doctor {

enum class Grade { ok, warning, fault };

struct Diagnosis {
  Grade grade = Grade::ok;
  std::string text;
  std::string remedy;  // may be empty when it is ok
};
using Diagnoses = std::vector<Diagnosis>;

struct Setup {
  const keeper::Options& options;
  Session& session;      // as the user who is checked
  Session& own_session;  // as whoever runs doctor, who may have more permissions
  std::string pod_namespace;
};

// Asks the API server who the user is. The name is empty if it does not say.
kube::ApiReply review_self(Session& session);
std::string user_in(const kube::ApiReply& review);

// After a fault here, no other check can tell anything.
Diagnoses check_credentials(const Setup& setup);
Diagnoses check_permissions(const Setup& setup);
Diagnoses check_election(const Setup& setup, const LeaseReply& reply,
                         const NamedLease* lease);  // null if it has none
Diagnoses judge_lease(const NamedLease& lease, const Settings& settings);
Diagnosis judge_finding(const FindingNote& note);

// These two say nothing of pods that we may not list. An empty namespace stands for all.
Diagnoses judge_standbys(const NamedLease& lease);
Diagnoses check_injection(Session& session, const std::string& namespace_name);

// Why the label would not give this pod a keeper. Empty if it would.
std::string why_left_alone(const Json& pod);

// Dry runs of the keeper's write.
struct Writes {
  std::vector<Duration> latencies;
  kube::ApiReply last;  // the first failure ends them
};
Writes try_writes(const Setup& setup);

Diagnoses check_writes(const Writes& writes, const Settings& settings);
Diagnoses check_priority(const Setup& setup, const Writes& writes);

// What to do about a call that failed.
std::string remedy_for(Outcome outcome);

}  // namespace leasekeeper::cli::doctor
