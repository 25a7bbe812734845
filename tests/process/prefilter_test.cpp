#include "process/prefilter.h"

#include <doctest/doctest.h>
#include <re2/re2.h>

#include <random>

namespace leasekeeper::process {
namespace {

TEST_CASE("the prefilter rules out text that lacks a pattern's words") {
  Prefilter filter({"(?i)leader ?election lost", "failed to renew"});
  CHECK_FALSE(filter.may_match("the leader is unchanged, and failed to get a revision"));
  CHECK(filter.may_match("LeaderElection LOST"));
  CHECK(filter.may_match("it failed to renew"));
}

TEST_CASE("the prefilter never rules out a match") {
  // The Kelvin sign and the long s are cases of k and s.
  const std::vector<std::string> words = {"lease",        "LEASE", "lea\u017fe", "stuck", "STUC\u212a",
                                          "\u00c9chec_@", "lost",  " ",          "17",    "x"};
  const std::vector<std::string> syntax = {"|",     "?",    "+",    ".*",  ".", "\\d",
                                           "[a-c]", "[Ll]", "(?i)", "\\b", "$"};
  std::mt19937 random(1);
  const auto pick = [&](const auto& from) { return from[random() % from.size()]; };
  int matches = 0;
  for (int round = 0; round < 1000; ++round) {
    std::string pattern = random() % 2 == 0 ? "(?i)" : "";
    for (auto parts = 1 + random() % 3; parts > 0; --parts) {
      pattern += pick(words);
      if (random() % 2 == 0) pattern += pick(syntax);
    }
    const RE2 exact(pattern, RE2::Quiet);
    Prefilter filter({pattern});
    for (int i = 0; i < 30; ++i) {
      std::string text;
      for (auto parts = random() % 6; parts > 0; --parts) text += pick(words);
      if (!RE2::PartialMatch(text, exact)) continue;
      ++matches;
      REQUIRE_MESSAGE(filter.may_match(text), pattern, " on ", text);
    }
  }
  CHECK(matches > 1000);
}

}  // namespace
}  // namespace leasekeeper::process
