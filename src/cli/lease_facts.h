#pragma once

#include <optional>
#include <string>

#include "base/text.h"
#include "core/reporting/finding_note.h"
#include "core/reporting/interruption.h"
#include "core/reporting/problem.h"

// What an onlooker can tell from a Lease. Ages compare another machine's clock with this one's, so they are
// for people to read and decide nothing about who leads.
namespace leasekeeper::cli {

// One annotation of the holder's report; empty if the holder is no leasekeeper.
std::string reported(const LeaseRecord& lease, std::string_view key);
// The same, but "unknown" once the holder has been silent for so long that it may have paused its controller.
std::string current_report(const LeaseRecord& lease, std::string_view key);

std::optional<Duration> age_of(const std::string& time);
std::string format_age(Duration age);  // "3s", "2h5m", "12d"

// It has a holder, whose last renewal is older than its duration.
bool looks_expired(const LeaseRecord& lease);

// Those that its keeper recorded, or else those that suit its duration. An absurd one gets the defaults.
Timings timings_of(const LeaseRecord& lease);

// Its duration is far beyond these timings, and its holder has been silent for long enough to matter.
bool blocks_standbys(const LeaseRecord& lease, const Timings& timings);

// A count of zero if no controller has failed of late.
Failures recent_failures(const LeaseRecord& lease);

// The last finding on any of its replicas, if that was of late.
std::optional<FindingNote> recent_finding(const Annotations& annotations);
std::string describe(const FindingNote& note);

// Those of its holder's controller, oldest first.
std::vector<Interruption> interruptions_of(const LeaseRecord& lease);

// When the pause that stands on it ends; empty if none does.
std::string paused_until(const LeaseRecord& lease);

// The restart or step-down request that the holder has yet to take up; empty if there is none.
std::string pending_request(const LeaseRecord& lease, std::string_view key);

}  // namespace leasekeeper::cli
