#pragma once

#include <barrier>
#include <latch>

#include "field/faults.h"
#include "field/results.h"

namespace leasekeeper::field {

using Recorder = std::function<void(const Result&)>;

struct Lane {
  Programs programs;
  std::vector<const Trouble*> faults;
};

// Takes one side through the lane's faults: stock, if there is no binary. Since a start takes much CPU, the
// first fault waits until every world has counted down `started`. The two sides meet at `twins` before each
// fault, so that both have the same load on the machine.
void run_lane(const Lane& lane, const std::string& binary, std::latch& started, std::barrier<>& twins,
              const Recorder& record);

}  // namespace leasekeeper::field
