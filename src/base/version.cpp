#include "base/version.h"

namespace leasekeeper {

std::string_view version() { return LEASEKEEPER_VERSION; }

}  // namespace leasekeeper
