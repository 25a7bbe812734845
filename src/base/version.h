#pragma once

#include <string_view>

namespace leasekeeper {

std::string_view version();

}  // namespace leasekeeper
