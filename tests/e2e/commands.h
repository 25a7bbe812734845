#pragma once

#include "e2e/e2e.h"

namespace leasekeeper::support {

// A leasekeeper command with the credentials of the site's account, or of the holder of `token`.
inline Words command(const Site& site, const Words& words, const std::string& token = "") {
  const auto kubeconfig =
      site.api().write_kubeconfig(site.directory() + "/command.kubeconfig", site.api().url(),
                                  token.empty() ? site.token() : token, site.name_space());
  return Words{built("leasekeeper")} + words + Words{"--kubeconfig", kubeconfig};
}

// Runs one on the site's Lease.
inline Finished on_lease(const Site& site, const Words& words, const std::string& token = "") {
  return run(command(site, words + Words{"--lease", site.lease_name()}, token));
}

inline SiteOptions least_rights() {
  return {.rights =
              std::vector{lease_right({"get", "update"}, SiteOptions().lease), lease_right({"create"})}};
}

inline void check_says(const Finished& finished, int status, const std::string& text) {
  const auto said = finished.output + finished.errors;
  CAPTURE(said);
  CAPTURE(text);
  CHECK(finished.status == status);
  CHECK(contains(said, text));
}

}  // namespace leasekeeper::support
