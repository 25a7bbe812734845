#pragma once

#include <string>

#include "base/file.h"
#include "keeper/options.h"

namespace leasekeeper::keeper {

// Answers on the HTTP port while no keeper will start, until it is killed. The kubelet's probes pass, since a
// restart of either container would mend nothing. Every other route, the log and an Event report `failure`.
int stand_in(const Options& options, Fd http_socket, const std::string& failure);

}  // namespace leasekeeper::keeper
