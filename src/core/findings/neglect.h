#pragma once

#include "core/findings/detector.h"

namespace leasekeeper {

// A detector of collections that a process no longer hears of. That counts against it only once its time to
// mend it is up, and the keeper has seen for itself that the collection is still served.
class Neglect : public Detector {
 public:
  using Detector::Detector;

  void on(Step& step, const Event& event) final;

 protected:
  struct Case {
    Stopwatch::Mark mark;
    Duration patience{};
    Certainty certainty = Certainty::proof;
    Time blind_since = never;       // If it is set, the collection must also have changed since then.
    std::uint64_t blind_after = 0;  // Or, if this is set, have an object of a later version.

    Stopwatch::Mark looked = mark;  // when the keeper last asked for the collection
    bool looked_when_due = false;
    bool exists = false;  // by a look that was sent once the patience had run out
    bool changed = false;
    std::optional<std::size_t> digest;
  };

  void open(const std::string& collection, const Case& facts);
  // The first case that holds, as a finding with no words yet. Those that `is_excused` are left as they are.
  std::optional<Finding> first_case(Step& step, const std::function<bool(const std::string&)>& is_excused);

  std::map<std::string, Case> cases_;

 private:
  CallId look_ = 0;  // one at a time
  std::string looked_at_;
};

}  // namespace leasekeeper
