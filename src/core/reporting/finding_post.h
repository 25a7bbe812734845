#pragma once

#include "core/api/side_call.h"
#include "core/findings/findings.h"
#include "core/reporting/finding_note.h"

namespace leasekeeper {

// Puts what the keeper has found by itself on the Lease that the replicas share, where `status` can read it
// with no permission for Events.
class FindingPost {
 public:
  explicit FindingPost(const Findings& findings) : findings_(findings) {}

  // A mere suspicion is no reason to write. Evidence that stands is posted again before it would look old.
  void advance(Step& step, bool brings_restart) {
    const auto& finding = findings_.finding();
    const bool is_posted = finding && finding->urgency == Urgency::in_turn &&
                           !context_.settings.observe_only &&
                           (finding->certainty != Certainty::suspicion || brings_restart);
    if (is_posted &&
        (finding->evidence != note_.evidence || step.due_or_wake(posted_at_ + FindingNote::memory / 2))) {
      note_ = FindingNote::of(*finding, step, context_.settings);
      posted_at_ = step.now;
      is_owed_ = true;
      edit_.advance(step, false);
    }
    if (!is_posted) posted_at_ = long_ago;
    edit_.advance(step, is_owed_ && !context_.shared_lease.name.empty());
  }

  void on_answer(Step& step, const Answer& answer) {
    const auto* record =
        edit_.on_answer(step, answer, [&](Annotations& annotations) { note_.write(annotations); });
    if (record != nullptr && record->annotation_value(annotation::stuck).starts_with(note_.time))
      is_owed_ = false;
  }

 private:
  const Findings& findings_;
  const Context& context_ = findings_.context();
  AnnotationEdit edit_{context_.shared_lease, context_.settings.timings};
  FindingNote note_;
  bool is_owed_ = false;
  Time posted_at_ = long_ago;
};

}  // namespace leasekeeper
