#pragma once

#include <functional>
#include <string>

#include "base/loop.h"

namespace leasekeeper::support {

// Long enough for a loaded machine: only a failure ever waits this long.
inline constexpr Duration patience = 45s;

using Condition = std::function<bool()>;

// Whether the condition became true within the limit.
[[nodiscard]] bool within(Duration limit, const Condition& condition);

// Both throw std::runtime_error, which quotes `what`.
void eventually(const std::string& what, const Condition& condition, Duration limit = patience);
void throughout(Duration span, const std::string& what, const Condition& condition);

// For the length of a fault. To wait for a result, use eventually().
void sleep_for(Duration span);

}  // namespace leasekeeper::support
