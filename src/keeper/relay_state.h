#pragma once

#include <string>
#include <vector>

#include "base/json.h"
#include "kube/http.h"

namespace leasekeeper::keeper {

// What a running controller relies on, and a restarted keeper therefore has to keep. It lives in the --share
// directory, for as long as the pod.
struct RelayState {
  std::uint16_t port = 0;
  kube::TlsFiles certificate;
  std::string lent_token;
  std::vector<std::string> own_tokens;  // their hashes, oldest first

  static RelayState load(const std::string& share);
  void save(const std::string& share) const;
};

// What an earlier keeper stored. Absent if there is no such file, or if another user could have written it.
Json read_own_file(const std::string& path);

}  // namespace leasekeeper::keeper
