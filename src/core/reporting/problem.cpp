#include "core/reporting/problem.h"

#include <sstream>

namespace leasekeeper {

Failures Failures::parse(std::string_view text) {
  Failures failures;
  std::istringstream words{std::string(text)};
  std::getline(words >> failures.count >> failures.last >> std::ws, failures.identity);
  return failures;
}

std::string describe_failures(int count) {
  return "the controller has failed " + (count == 1 ? "once" : std::to_string(count) + " times") +
         " with no calm of " + format_duration(failure_memory) + " since";
}

std::string describe_long_lease(const LeaseRecord& lease) {
  return lease.holder + " has stopped renewing term " + std::to_string(lease.term) +
         ", and standbys must wait out its duration of " + format_duration(lease.duration);
}

std::string long_lease_remedy(std::string_view lease_name, const Timings& timings) {
  return "if that holder is gone for good, run kubectl patch lease " + std::string(lease_name) +
         R"( --type merge -p '{"spec":{"leaseDurationSeconds":)" +
         std::to_string(timings.written_duration() / 1s) + "}}'";
}

}  // namespace leasekeeper
