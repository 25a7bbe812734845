#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "core/clock.h"
#include "support/growing_file.h"

// The test controllers' own account of when they ran. It owes nothing to what leasekeeper reports.
namespace leasekeeper::support {

// One line of the record. No field holds a space.
struct Entry {
  Time time;
  std::string event;  // start, work, exit, a signal (SIGTERM), or one of the controller's own
  pid_t pid = 0;
  pid_t main_pid = 0;  // differs from pid in a process that the controller forked
  std::string replica;
  std::string holder;  // these three are from the controller's environment, and "-" if unset
  std::string term;
  std::string reason;
};

std::string format_entry(const Entry& entry);
Entry parse_entry(const std::string& line);

// One controller, with everything it forked, from its first entry to its latest.
struct Run {
  Entry start;
  Time last;
  std::vector<pid_t> pids;
  std::vector<Entry> events;  // all but work

  pid_t pid() const { return start.main_pid; }
  int count(const std::string& event) const;
  Time time_of(const std::string& event) const;  // the first; throws if there was none
};

// Follows the file as it grows.
class Record {
 public:
  explicit Record(std::string path);

  const std::string& path() const { return file_.path(); }

  // In the order they started. With a name, only that replica's.
  std::vector<Run> runs(const std::string& replica = "");

  // The latest entry of the controller with this main process.
  Time last_work(pid_t pid);

  // A line for each controller that still ran, or ran again, after another had started. Empty if none did.
  std::string overlaps();

 private:
  void catch_up();
  void add(const Entry& entry);

  GrowingFile file_;
  std::vector<Run> runs_;
};

}  // namespace leasekeeper::support
