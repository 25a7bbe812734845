#include "core/reporting/interruption.h"

#include <sstream>

namespace leasekeeper {

// Words that a later release adds to a line are passed over.
std::vector<Interruption> Interruption::read(const Annotations& annotations) {
  std::vector<Interruption> all;
  const auto found = annotations.find(annotation::interruptions);
  std::istringstream lines(found != annotations.end() ? found->second : "");
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    Interruption one;
    std::uint32_t milliseconds = 0;
    if (!(words >> one.time >> one.kind >> one.cause >> milliseconds >> one.outcome >> one.spared_restart))
      continue;
    words >> one.priority_level;
    one.length = milliseconds * 1ms;
    all.push_back(std::move(one));
  }
  return all;
}

std::string Interruption::line() const {
  return time + " " + kind + " " + cause + " " + std::to_string(length / 1ms) + " " + outcome +
         (spared_restart ? " 1" : " 0") + (priority_level.empty() ? "" : " " + priority_level);
}

std::string Interruption::describe_cause() const {
  if (cause == "away" || cause == "slow") return "the API server is " + cause;
  if (cause == "refused") return "the API server refuses the renewal";
  if (cause != "throttled") return cause;
  return "the API server throttles it" +
         (priority_level.empty() ? "" : " in the priority level " + priority_level);
}

}  // namespace leasekeeper
