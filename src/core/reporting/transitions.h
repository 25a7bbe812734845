#pragma once

#include <string_view>

#include "core/step.h"

namespace leasekeeper {

// Puts into words what changed between two reports. `pause_cause` is empty unless we ordered a pause.
// `since` is when the state of `before` began.
void report_transition(Step& step, const Report& before, Time since, const Report& report,
                       std::string_view pause_cause);

}  // namespace leasekeeper
