// `./dev release` runs these on what it has built.
#include <fmt/core.h>

#include "e2e/e2e.h"

using namespace leasekeeper;
using namespace leasekeeper::support;

namespace {

std::string version() {
  const auto line = lines(must_run({built("leasekeeper"), "--version"})).at(0);
  return line.substr(line.find(' ') + 1);
}

std::string released(const std::string& ending) {
  return built("release") + "/leasekeeper-" + version() + ending;
}

}  // namespace

TEST_CASE("each binary has the version, and holds a Lease until it hands over to the other") {
  ExclusiveSite site({.timings = default_timings});
  // qemu-user lets no process become a subreaper, as a shim must. So the emulated keeper gets a native shim.
  const auto emulated = write_file(
      site.directory() + "/emulated",
      fmt::format("#!/bin/sh\n[ \"$1\" = shim ] && exec {} \"$@\"\nexec qemu-aarch64-static {} \"$@\"\n",
                  released("-linux-amd64"), released("-linux-arm64")));
  must_run({"chmod", "+x", emulated});
  for (const auto& binary : {emulated, released("-linux-amd64")})
    CHECK(must_run({binary, "--version"}) == "leasekeeper " + version() + "\n");

  Replica arm(site, "arm", {.form = Form::sidecar, .start = false, .binary = emulated});
  arm.start_container();
  arm.start_keeper();
  arm.await_run(1);
  site.await_renewals(1);
  const Replica amd(site, "amd", {.binary = released("-linux-amd64")});
  arm.container().signal(SIGTERM);
  amd.await_run(1);
}

TEST_CASE("each image is for its architecture, and the chart, the checksums and the licences are whole") {
  for (const std::string architecture : {"amd64", "arm64"}) {
    const auto archive = released("-image-" + architecture + ".tar");
    const auto config =
        Json::parse(must_run({"tar", "-xOf", archive, "manifest.json"})).items().at(0)["Config"].text();
    CHECK(Json::parse(must_run({"tar", "-xOf", archive, config}))["architecture"].text() == architecture);
  }
  CHECK(contains(must_run({"helm", "show", "chart", released(".tgz")}), "appVersion: " + version()));

  const auto directory = built("release");
  CHECK(lines(must_run({"env", "-C", directory, "sha256sum", "--check", "SHA256SUMS"})).size() == 6);
  for (const std::string library : {"curl", "libnghttp2-dev", "libssl-dev", "simdjson", "libc6-dev"})
    CHECK(contains(contents(directory + "/licenses.txt"), "==== " + library + " ===="));
}
