#pragma once

#include <string_view>

#include "base/file.h"
#include "keeper/options.h"

namespace leasekeeper::keeper {

// A non-blocking TCP socket that listens. An error names `flag` as the way to choose another address.
Fd listen_on(const ListenAddress& address, std::string_view flag);

// Where it listens, with the port that the kernel chose.
ListenAddress address_of(const Fd& socket);

}  // namespace leasekeeper::keeper
