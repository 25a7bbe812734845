#include "core/reporting/finding_note.h"

#include <sstream>

namespace leasekeeper {

FindingNote FindingNote::of(const Finding& finding, const Step& step, const Settings& settings) {
  return {.time = step.calendar.format(step.now),
          .replica = settings.pod.empty() ? settings.identity : settings.pod,
          .evidence = finding.evidence,
          .kind = std::string(finding.kind),
          .certainty = std::string(name(finding.certainty)),
          .seconds = (step.now - finding.since) / 1s,
          .subject = finding.subject};
}

std::optional<FindingNote> FindingNote::read(const Annotations& annotations) {
  const auto words_of = [&](const char* key) {
    const auto found = annotations.find(key);
    return std::istringstream(found != annotations.end() ? found->second : "");
  };
  FindingNote note;
  auto words = words_of(annotation::stuck);
  if (!std::getline(words >> note.time >> note.replica >> std::ws, note.evidence)) return std::nullopt;
  std::string time;
  words = words_of(annotation::finding);
  if (words >> time && time == note.time)
    std::getline(words >> note.kind >> note.certainty >> note.seconds >> std::ws, note.subject);
  return note;
}

void FindingNote::write(Annotations& annotations) const {
  annotations[annotation::stuck] = time + " " + replica + " " + evidence;
  annotations[annotation::finding] =
      time + " " + kind + " " + certainty + " " + std::to_string(seconds) + " " + subject;
}

}  // namespace leasekeeper
