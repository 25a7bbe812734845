#include <fmt/core.h>

#include "field/program.h"

namespace leasekeeper::field {
namespace {

// A change is seen.
struct See : Job {
  using Job::Job;

  void change(int round) override {
    stage.apply(config_map, "watched", fmt::format("data: {{round: '{}'}}", round));
  }
  bool done(int round) override { return stage.replicas->logged(fmt::format("saw round {}\n", round)); }
};

Program watcher(const std::string& name, const Words& command, bool ignores_410 = false) {
  return {.name = name,
          .command = command,
          .rules = R"( [{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}])",
          .ignores_410 = ignores_410,
          .job = make<See>};
}

const Listed python(watcher("python", {installed("conda/bin/python3"), installed("watchers/watcher.py")}));
const Listed resuming(watcher("python-resume",
                              {installed("conda/bin/python3"), installed("watchers/watcher.py"), "--resume"},
                              true));
const Listed javascript(watcher("javascript",
                                {installed("conda/bin/node"), installed("watchers/informer.js")}));

}  // namespace
}  // namespace leasekeeper::field
