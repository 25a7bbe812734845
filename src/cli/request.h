#pragma once

#include <functional>
#include <string>

#include "cli/session.h"

namespace leasekeeper::cli {

struct TermEnded : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The cluster's flags, --timeout and --reason, followed by `more`.
Flags with_request_flags(Flags more);

// What restart, pause, resume and step-down share: change one annotation on the Lease, and follow the result.
// It needs only get and update, and rides out failed calls until --timeout. Failures are std::runtime_error.
class Request {
 public:
  using Test = std::function<bool(const LeaseRecord&)>;

  Request(const Arguments& arguments, const std::string& kind);  // reads the Lease

  const LeaseRecord& lease() const { return lease_; }  // as last seen

  void require_leasekeeper() const;

  // Throws TermEnded unless the Lease is still in the term it was in at the start.
  void require_same_term() const;
  bool in_same_term() const;

  // Leaves a restart or step-down for this term, and returns once the holder has taken it up.
  void ask_holder(const std::string& key);

  // Sets an annotation, and returns once `obeyed`. Otherwise it puts the old value back, and throws. A
  // restart or step-down that waits is shared, and `value` becomes that one's.
  void ask(const std::string& key, std::string& value, const Test& obeyed);

  // Notes who asks, and why.
  void sign(Annotations& annotations) const { annotations[annotation::requested] = signature_; }

  // A compare-and-swap, repeated until it holds. `edit` may look at lease().
  void change(const std::function<void(Annotations&)>& edit);

  // Both tell of each change in the holder's report. The first throws at --timeout.
  void await(const std::string& what, const Test& done);
  bool await_until(Time limit, const Test& done);

 private:
  bool refresh();
  void narrate();
  bool withdraw(const std::string& key, const std::string& value, const std::string& previous,
                const Test& obeyed);
  std::string last_trouble() const;

  std::string name_;
  Duration timeout_;
  Session session_;
  std::string signature_;
  LeaseRecord lease_;
  LeaseRecord first_;
  Time deadline_;
  std::string error_;  // of the last call
  Duration retry_after_{};
  std::string narrated_;
};

}  // namespace leasekeeper::cli
