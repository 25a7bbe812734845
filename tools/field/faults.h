#pragma once

#include "field/world.h"

namespace leasekeeper::field {

struct Trouble {
  std::string name;  // on the command line
  std::string title;
  int lane = 0;                 // faults of one lane follow each other in one pair of worlds
  Duration patience = 150s;     // a job that takes longer afterwards counts as never done
  bool allows_restarts = true;  // of a program with a keeper, as far as stock has them
  std::function<bool(const Program&)> applies = [](const Program& program) { return !program.ignores_410; };

  // Returns when the fault has lasted its time. Work is then asked for, and the world healed.
  std::function<void(World&)> inflict;
  std::function<void(World&)> tidy = [](World&) {};
};

const std::vector<Trouble>& troubles();

}  // namespace leasekeeper::field
