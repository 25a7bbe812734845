#include "core/proxy/rewinds.h"

#include <doctest/doctest.h>

namespace leasekeeper {
namespace {

TEST_CASE(
    "rewinds: a list from a version that is yet to come is checked, and only a lower one makes a relist") {
  const Settings settings;
  const Pressure pressure(settings);
  Rewinds rewinds(settings, pressure);
  Step step({}, 1);
  step.begin(Time{} + 1h);
  WatchNote note{.collection = "/api/v1/pods", .is_watch = true, .version = 3000};
  note.kind = WatchNote::Kind::ended;
  rewinds.on_note(step.now, note);

  note.kind = WatchNote::Kind::failed;
  note.is_watch = false;
  note.status = 504;
  note.is_gone = true;
  rewinds.on_note(step.now, note);
  rewinds.advance(step);
  REQUIRE(step.actions.size() == 1);

  CollectionSeen seen{.id = std::get<Look>(step.actions[0]).id, .outcome = Outcome::ok, .version = 2000};
  bool is_restore = true;
  SUBCASE("etcd was restored") {}
  SUBCASE("one API server lags") {
    seen.version = 3000;
    is_restore = false;
  }
  CHECK(rewinds.on_seen(step, seen) == is_restore);
  CHECK(std::holds_alternative<Relist>(step.actions.back()) == is_restore);
}

}  // namespace
}  // namespace leasekeeper
