#pragma once

#include <doctest/doctest.h>

#include <csignal>

#include "support/files.h"
#include "support/replica.h"

// Each case runs in a process of its own, beside others. It makes a Site on the shared API server, which it
// must not stop or reconfigure. `* doctest::timeout(SECONDS)` raises its time limit, and starts it earlier.
namespace leasekeeper::support {

const Api& shared_api();

}  // namespace leasekeeper::support

#define E2E_QUOTE(...) #__VA_ARGS__
#define E2E_DESCRIBE(line, text) __FILE__ ":" E2E_QUOTE(line) ": " text

// Like REQUIRE, for something that becomes true, and for something that stays true.
#define EVENTUALLY(...) \
  ::leasekeeper::support::eventually(E2E_DESCRIBE(__LINE__, #__VA_ARGS__), [&] { return bool(__VA_ARGS__); })
#define THROUGHOUT(span, ...)                                                    \
  ::leasekeeper::support::throughout(span, E2E_DESCRIBE(__LINE__, #__VA_ARGS__), \
                                     [&] { return bool(__VA_ARGS__); })
