#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "core/safety/guard.h"
#include "process/setup.h"

namespace leasekeeper::process {

// Passes the controller's output on, untouched, and looks at it on the way. Each stream has a thread, so
// a reader that stops reading holds up the controller, as it always would, but never the shim.
class Output {
 public:
  // `on_match` is called from those threads.
  explicit Output(std::function<void(Guard::LogMatched)> on_match);
  ~Output();  // passes on what is left, unless the reader has stopped reading

  struct Descriptors {
    int out;
    int err;
  };

  // What the next process is to write to. Until there is something to look for, that is our own output.
  Descriptors begin(std::uint64_t process, const Setup& setup);

 private:
  class Pump;

  std::function<void(Guard::LogMatched)> on_match_;
  std::vector<std::shared_ptr<Pump>> pumps_;
};

}  // namespace leasekeeper::process
