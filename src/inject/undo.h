#pragma once

#include "yaml/node.h"

// An injected object carries, in an annotation, the steps that take the injection out again. They name only
// what injection touched, so later edits and the API server's defaults survive a removal.
namespace leasekeeper::inject {

using yaml::Node;

void record_undo(const Node& before, Node& after);

// Does nothing to an object without the annotation.
void undo(Node& object);

}  // namespace leasekeeper::inject
