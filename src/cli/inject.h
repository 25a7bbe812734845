#pragma once

#include "cli/flags.h"
#include "inject/inject.h"

namespace leasekeeper::cli {

inject::Request read_inject_request(const Arguments& arguments);

}  // namespace leasekeeper::cli
