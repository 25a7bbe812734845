#include <algorithm>

#include "e2e/e2e.h"
#include "support/control_plane.h"
#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

TEST_CASE("demo: Ctrl-C leaves no process and no file behind" * doctest::timeout(300)) {
  const Fd turn = await_turn_to_start(shared_api());
  const auto folder = scratch_directory("tmp");
  Process demo({.command = {built("tools/demo/demo")},
                .log = scratch_directory("demo") + "/demo.log",
                .environment = {{"TMPDIR", folder}}});
  eventually(
      "the demo's controller works", [&] { return demo.logged("b runs too") || !demo.running(); }, 4min);
  const auto started = descendants(demo.pid());
  REQUIRE(started.size() >= 7);  // two servers, two keepers with their shims, and a controller

  ::kill(-demo.pid(), SIGINT);  // to the whole group, as a terminal does
  CHECK(demo.wait() == 128 + SIGINT);
  CHECK(std::ranges::none_of(started, alive));
  CHECK(must_run({"ls", "-A", folder}) == "");
}

}  // namespace
}  // namespace leasekeeper::support
