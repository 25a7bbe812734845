#pragma once

#include <string>
#include <string_view>

#include "keeper/http_server.h"
#include "keeper/journal.h"
#include "keeper/metrics.h"

namespace leasekeeper::keeper {

struct Sources {
  const Options& options;
  const std::string& namespace_name;
  const Status& status;
  const Journal& journal;
  Metrics& metrics;
};

Page route(std::string_view path, const Sources& sources);

}  // namespace leasekeeper::keeper
