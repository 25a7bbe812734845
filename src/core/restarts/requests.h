#pragma once

#include <optional>
#include <string>

#include "core/step.h"

namespace leasekeeper {

// For a controller that is to be restarted on request. Whoever asked waits for the Lease to show one that
// runs, and must not take the old one for it.
void report_as_stopping(Annotations& annotations);

// What people ask of the holder through annotations on the Lease.
class Requests {
 public:
  enum class Kind { restart, step_down };

  // Returns a request once the Lease shows that we have taken it, so that a crash cannot repeat it.
  std::optional<Kind> advance(Step& step, const std::optional<LeaseRecord>& record,
                              const std::optional<Term>& term);

  // The annotations of the next write in `term`, with what is taken, stale or over removed.
  void tidy(Annotations& annotations, std::int32_t term) const;

  bool needs_write() const { return taking_.has_value(); }
  bool pause_stands() const { return pause_stands_; }

 private:
  struct Request {
    Kind kind;
    std::string value;
  };

  std::optional<Request> taking_;
  bool pause_stands_ = false;
  bool pause_is_over_ = false;
};

}  // namespace leasekeeper
