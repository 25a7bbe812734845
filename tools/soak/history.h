#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/record.h"

// What the controllers say they did, and what was done to them. The checker knows nothing else.
namespace leasekeeper::soak {

inline const std::string client_go = "client-go";  // the name of the replica that is kube-scheduler
inline const std::string everyone = "everyone";    // as a victim: at least every keeper
inline const std::string restore_of_etcd = "etcd restored from a backup";  // It begins with the backup.

struct Span {
  Time from;
  Time to;

  Duration length() const { return to - from; }
  bool meets(const Span& other) const { return from <= other.to && other.from <= to; }
};

// What a fault may cost its victim.
enum class Effect {
  nothing,
  renewals,    // while it lasts
  controller,  // the process
};

struct Disturbance {
  std::string name;
  std::string victim;
  Effect effect = Effect::nothing;
  Span span;
};
using Disturbances = std::vector<Disturbance>;

// One controller's time in office.
struct Tenure {
  std::string replica;
  pid_t pid = 0;
  Span span;       // of its whole process tree
  Time main_last;  // its main process's latest entry
  int resumes = 0;
  std::vector<Span> silences;  // of its whole process tree

  // Only client-go's: when its writes were acknowledged, and when it stopped trying.
  std::vector<Time> renewals;
  Time gave_up = never;
};

class History {
 public:
  void add(const support::Entry& entry);

  const std::vector<Tenure>& tenures() const { return tenures_; }  // in the order they started
  const std::vector<Span>& gaps() const { return gaps_; }          // in which no main process worked
  std::optional<Time> last_work() const { return last_work_; }
  const std::string& last_worker() const { return last_worker_; }

 private:
  std::vector<Tenure> tenures_;
  std::vector<Span> gaps_;
  std::optional<Time> last_work_;
  std::string last_worker_;
};

}  // namespace leasekeeper::soak
