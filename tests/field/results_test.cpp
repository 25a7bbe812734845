#include "field/results.h"

#include <doctest/doctest.h>

#include "support/files.h"

namespace leasekeeper::field {
namespace {

using support::contains;

const Result stock{.program = "p", .fault = "f", .noise = 15, .restarts = 2, .recovery = 20, .unserved = 40};

Result kept_like_stock() {
  Result kept = stock;
  kept.has_keeper = true;
  return kept;
}

TEST_CASE("field: a keeper may lose as much as the noise, and no more") {
  for (const auto figure : {&Result::recovery, &Result::unserved}) {
    Result kept = kept_like_stock();
    kept.*figure = *(stock.*figure) + stock.noise;
    CHECK(judge(stock, kept).empty());
    kept.*figure = *(stock.*figure) + stock.noise + 1;
    CHECK(!judge(stock, kept).empty());
  }
}

TEST_CASE("field: it need not match what stock served with an expired Lease") {
  Result unsafe = stock, kept = kept_like_stock();
  unsafe.overrun = 10;
  kept.unserved = *stock.unserved + 10 + stock.noise;
  CHECK(judge(unsafe, kept).empty());
  CHECK(contains(report({unsafe, kept}, {"f"}).text, "served for 10 s with an expired Lease"));
  *kept.unserved += 1;
  CHECK(!judge(unsafe, kept).empty());
}

TEST_CASE("field: each kind of harm fails") {
  Result kept = kept_like_stock();
  SUBCASE("one more restart") { kept.restarts = 3; }
  SUBCASE("a restart where none is allowed") { kept.allows_restarts = false; }
  SUBCASE("a job that is never done") { kept.recovery.reset(); }
  SUBCASE("two leaders") { kept.overlap = 0.25; }
  SUBCASE("serving with an expired Lease") { kept.overrun = 1; }
  SUBCASE("a breach") { kept.breach = "it wrote"; }
  CHECK(!judge(stock, kept).empty());
  CHECK(!report(from_lines(to_line(stock) + to_line(kept)), {"f"}).passed);
}

TEST_CASE("field: a restart is excused only by a job that stock never did") {
  Result stuck = stock;
  stuck.recovery.reset();
  Result kept = kept_like_stock();
  kept.restarts = 3;
  CHECK(judge(stuck, kept).empty());
  kept.recovery.reset();
  CHECK(!judge(stuck, kept).empty());
}

TEST_CASE("field: a run with no result, or with one side's, fails") {
  CHECK(!report({}, {"f"}).passed);
  CHECK(!report({stock}, {"f"}).passed);
  CHECK(!report({kept_like_stock()}, {"f"}).passed);
}

TEST_CASE("field: the table has the latest result, and names the rerun") {
  Result first = kept_like_stock();
  first.restarts = 9;
  const auto [text, passed] = report({stock, first, kept_like_stock()}, {"f"});
  CHECK(passed);
  CHECK(contains(text, "| keeper | 2/20/40 |"));
  CHECK(contains(text, "rerun: f: p\n"));
}

}  // namespace
}  // namespace leasekeeper::field
