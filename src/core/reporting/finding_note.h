#pragma once

#include <optional>

#include "core/findings/finding.h"
#include "core/settings.h"
#include "core/step.h"

namespace leasekeeper {

// A finding as `status` and `doctor` get it: in the annotations of a Lease or of an Event.
struct FindingNote {
  static constexpr Duration memory = 1h;  // They show it for so long.

  static FindingNote of(const Finding& finding, const Step& step, const Settings& settings);
  static std::optional<FindingNote> read(const Annotations& annotations);
  void write(Annotations& annotations) const;

  std::string time;  // RFC 3339
  std::string replica;
  std::string evidence;

  // A keeper of 0.3.0 leaves these out.
  std::string kind;
  std::string certainty;
  std::int64_t seconds = 0;  // for which the evidence had stood
  std::string subject;
};

}  // namespace leasekeeper
