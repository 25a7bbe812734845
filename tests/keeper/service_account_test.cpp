#include "keeper/service_account.h"

#include <doctest/doctest.h>

#include "kube/fixtures.h"
#include "support/files.h"

namespace leasekeeper::keeper {
namespace {

namespace fs = std::filesystem;
using support::contents;

// Lays the files out as the kubelet does in a projected volume.
void project(const fs::path& volume, const std::string& version,
             const std::map<std::string, std::string>& files) {
  for (const auto& [name, text] : files) {
    fs::create_directories((volume / version / name).parent_path());
    support::write_file(volume / version / name, text);
    const auto top = *fs::path(name).begin();
    if (!fs::is_symlink(volume / top)) fs::create_symlink("..data" / top, volume / top);
  }
  fs::create_symlink(version, volume / "..next");
  fs::rename(volume / "..next", volume / "..data");
}

TEST_CASE("service account: every file is mirrored as it changes, as on OpenShift") {
  const kube::Sandbox sandbox;
  const auto volume = sandbox.folder() + "/volume";
  const auto copy = sandbox.folder() + "/copy";
  kube::Cluster cluster{
      .tls = {.authority = "cluster\n"}, .token = "known", .choice = {.service_account = volume}};
  ServiceAccountMirror mirror(copy);

  project(volume, "..1",
          {{"token", "newer"}, {"namespace", "team"}, {"service-ca.crt", "one"}, {"more/key", "k"}});
  mirror.update(cluster, "relay\n");
  CHECK(support::files_under(copy).size() == 5);
  CHECK(contents(copy + "/ca.crt") == "relay\ncluster\n");
  CHECK(contents(copy + "/token") == "known");
  CHECK(contents(copy + "/namespace") == "team");
  CHECK(contents(copy + "/more/key") == "k");

  project(volume, "..2", {{"token", "newer"}, {"namespace", "team"}, {"service-ca.crt", "two"}});
  cluster.token = "newer";
  mirror.update(cluster, "relay\n");
  CHECK(contents(copy + "/service-ca.crt") == "two");
  CHECK(contents(copy + "/token") == "newer");
  CHECK_FALSE(support::exists(copy + "/more/key"));
}

}  // namespace
}  // namespace leasekeeper::keeper
