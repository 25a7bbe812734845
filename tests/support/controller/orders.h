#pragma once

// usage: test-controller RECORD [ORDER...]
//
// Appends its work to RECORD (see support/record.h), with every signal that it gets, until SIGTERM or SIGINT.
// Orders on the command line apply to every start. Those in the followed file apply to the process that runs
// when they are appended, so a restart cures them.
//
//   follow=FILE          obeys lines appended to FILE from now on
//   after=DURATION:ORDER obeys ORDER later
//   tick=DURATION        the time between two entries of work (20ms)
//   exit=CODE            exits at once
//   stop-delay=DURATION  works on for this long after SIGTERM or SIGINT; 1h ignores them
//   fork=KIND            adds a worker that ignores signals: child, group, session, or daemon (an orphan)
//   say=TEXT             writes a line to standard error
//   last-words=TEXT      writes a line when told to stop
//   listen=PORT          serves /healthz, /readyz and /metrics
//   health=STATE         ok, fail or hang
//   ready=STATE          the same
//   metrics=STATE        the same, or huge (100 MB)
//   reconcile=stuck      reports a work item that started now and never ends
//   throttled=yes|no     reports a growing count of 429s
//   watch=FLAW           reconciles ConfigMaps; see reconciler.h, which has the orders that go with it

#include <map>
#include <mutex>
#include <string>

#include "core/clock.h"

namespace leasekeeper::support {

// The latest value of each order, shared between threads.
class Orders {
 public:
  void set(const std::string& name, const std::string& value);
  std::string get(const std::string& name, const std::string& otherwise = "") const;
  Duration duration(const std::string& name, const std::string& otherwise) const;
  Duration age(const std::string& name) const;  // zero if it was never given

 private:
  struct Given {
    std::string value;
    Time time;
  };

  mutable std::mutex mutex_;
  std::map<std::string, Given> given_;
};

}  // namespace leasekeeper::support
