#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "core/clock.h"

namespace leasekeeper::support {

struct Request {
  std::string method = "GET";
  std::string url;
  std::string body;
  std::vector<std::string> headers;
  std::string ca_file;
  Duration timeout = 20s;
  std::function<bool()> give_up;                            // asked about once a second
  std::function<void(std::string_view line)> on_each_line;  // for a watch; takes the lines out of the body
};

struct Response {
  int status = 0;    // 0: no answer
  std::string body;  // or why there was no answer

  bool ok() const { return status / 100 == 2; }
  Json json() const { return Json::parse(body); }
};

// Blocks. Each thread keeps its connections open between calls.
Response fetch(const Request& request);

}  // namespace leasekeeper::support
