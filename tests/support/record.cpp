#include "support/record.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <sstream>
#include <stdexcept>

#include "support/files.h"

namespace leasekeeper::support {
namespace {

std::string describe(const Run& run) {
  return fmt::format("pid {} of {} (term {})", run.pid(), run.start.replica, run.start.term);
}

}  // namespace

Entry parse_entry(const std::string& line) {
  std::istringstream fields(line);
  Entry entry;
  Duration::rep time = 0;
  if (!(fields >> time >> entry.event >> entry.pid >> entry.main_pid >> entry.replica >> entry.holder >>
        entry.term >> entry.reason)) {
    throw std::runtime_error("malformed line in the record of work: " + line);
  }
  entry.time = Time(Duration(time));
  return entry;
}

std::string format_entry(const Entry& entry) {
  return fmt::format("{} {} {} {} {} {} {} {}\n", entry.time.time_since_epoch().count(), entry.event,
                     entry.pid, entry.main_pid, entry.replica, entry.holder, entry.term, entry.reason);
}

int Run::count(const std::string& event) const {
  return std::count_if(events.begin(), events.end(), [&](const Entry& e) { return e.event == event; });
}

Time Run::time_of(const std::string& event) const {
  for (const auto& entry : events) {
    if (entry.event == event) return entry.time;
  }
  throw std::runtime_error(describe(*this) + " has no " + event + " on record");
}

Record::Record(std::string path) : file_(std::move(path)) {
  append_file(file_.path(), "");
  ::chmod(file_.path().c_str(), 0666);  // Controllers may run as other users.
}

std::vector<Run> Record::runs(const std::string& replica) {
  catch_up();
  std::vector<Run> found;
  std::copy_if(runs_.begin(), runs_.end(), std::back_inserter(found),
               [&](const Run& run) { return replica.empty() || run.start.replica == replica; });
  return found;
}

Time Record::last_work(pid_t pid) {
  catch_up();
  const auto run = std::find_if(runs_.rbegin(), runs_.rend(), [&](const Run& r) { return r.pid() == pid; });
  return run == runs_.rend() ? long_ago : run->last;
}

std::string Record::overlaps() {
  catch_up();
  std::string found;
  for (auto first = runs_.begin(); first != runs_.end(); ++first) {
    for (auto second = first + 1; second != runs_.end(); ++second) {
      if (first->last < second->start.time || second->last < first->start.time) continue;
      found += fmt::format("{} ran {} after the start of {}\n", describe(*first),
                           format_duration(first->last - second->start.time), describe(*second));
    }
  }
  return found;
}

void Record::catch_up() {
  for (const auto& line : file_.new_lines()) add(parse_entry(line));
}

void Record::add(const Entry& entry) {
  // PIDs are reused, and pods have their own, so an entry belongs to its replica's latest start with that
  // PID.
  if (entry.event == "start") runs_.push_back({.start = entry, .last = entry.time});
  const auto run = std::find_if(runs_.rbegin(), runs_.rend(), [&](const Run& r) {
    return r.pid() == entry.main_pid && r.start.replica == entry.replica;
  });
  if (run == runs_.rend()) throw std::runtime_error("work without a start: " + format_entry(entry));
  run->last = std::max(run->last, entry.time);
  if (std::count(run->pids.begin(), run->pids.end(), entry.pid) == 0) run->pids.push_back(entry.pid);
  if (entry.event != "work") run->events.push_back(entry);
}

}  // namespace leasekeeper::support
