#pragma once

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
// first fault waits until every world has counted down `started`.
void run_lane(const Lane& lane, const std::string& binary, std::latch& started, const Recorder& record);

}  // namespace leasekeeper::field
