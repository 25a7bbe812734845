#pragma once

#include <string>
#include <vector>

#include "core/proxy/keeping_reason.h"
#include "core/reporting/finding_note.h"
#include "core/reporting/interruption.h"

namespace leasekeeper::cli {

struct NamedLease {
  std::string namespace_name;
  std::string name;
  LeaseRecord record;
  std::optional<int> standbys;
  long container_restarts = 0;  // in the holder's pod
  std::string watched_because;  // if the holder is behind a keeper that does not keep this Lease
  std::optional<KeepingReason> watched_for;
};

struct PastEvent {
  std::string time;
  std::string version;
  std::string type;
  std::string object;
  std::string reason;
  std::string message;
  std::vector<Interruption> interruptions;  // the one that it ends, if any
};

// What `status` found.
struct Status {
  std::string namespace_name;  // empty: all
  bool of_one_lease = false;   // only then are there Events
  std::vector<NamedLease> leases;
  std::vector<FindingNote> other_findings;  // that none of those Leases shows
  std::vector<PastEvent> events;
  std::string events_error;
};

std::string as_table(const Status& status);
std::string as_json(const Status& status);

std::string fleet_table(const std::vector<NamedLease>& leases);
std::string json_members(const NamedLease& lease);  // without the braces, so that more can follow

// All that --watch counts as news: a renewal alone is none.
std::string gist(const Status& status);

}  // namespace leasekeeper::cli
