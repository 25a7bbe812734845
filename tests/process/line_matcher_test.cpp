#include "process/line_matcher.h"

#include <doctest/doctest.h>

#include <random>

namespace leasekeeper::process {
namespace {

std::string first_match(const std::string& pattern, std::string_view output) {
  return LineMatcher({pattern}).feed(output).value_or("none");
}

TEST_CASE("line matcher: a pattern is held against one whole line") {
  CHECK(first_match("gave up", "fine\nit gave up here\nfine\n") == "it gave up here");
  CHECK(first_match("^b$", "ab\nb\nbc\n") == "b");
  CHECK(first_match("^$", "a\n\nb\n") == "");
  CHECK(first_match("^$", "a\nb\n") == "none");
  CHECK(first_match("gave\\sup", "gave\nup\n") == "none");
  CHECK(first_match("(?s)gave.*up", "gave\nup\n") == "none");
  CHECK(first_match("gave up", "gave up") == "none");
  CHECK(first_match("gave up", std::string("\xff\0\xfe gave up\n", 12)).ends_with("gave up"));
  CHECK(first_match("x", std::string(5000, 'x') + "\n").size() == 300);
}

TEST_CASE("line matcher: how the output is cut into pieces makes no difference") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    std::string output;
    std::string expected = "none";
    for (int count = 0; count < 12; ++count) {
      std::string line;
      for (auto size = random() % 6; size > 0; --size) line += "abc"[random() % 3];
      if (expected == "none" && line.starts_with("ab") && line.ends_with('c')) expected = line;
      output += line + "\n";
    }

    LineMatcher matcher({"never", "^ab.*c$"});
    std::optional<std::string> found;
    for (std::string_view rest = output; !rest.empty() && !found;) {
      const auto piece = rest.substr(0, 1 + random() % 9);
      rest.remove_prefix(piece.size());
      found = matcher.feed(piece);
    }
    CHECK(found.value_or("none") == expected);
  }
}

TEST_CASE("line matcher: a line with no end is searched in pieces and hides nothing after it") {
  const std::string filler(LineMatcher::longest_line, 'x');
  CHECK(LineMatcher({"gave up"}).feed("gave up" + filler));

  LineMatcher matcher({"^gave up$"});
  for (int count = 0; count < 20; ++count) CHECK_FALSE(matcher.feed(filler));
  CHECK(matcher.feed("\ngave up\n") == "gave up");
}

TEST_CASE("line matcher: a pattern that is malformed or matches every line is refused") {
  for (const std::string pattern : {"(", "a(?=b)", "\\1", "\xff", "", "failed|", "x*", "^"}) {
    CHECK_MESSAGE(pattern_problem(pattern) != "", pattern);
  }
  for (const std::string pattern : {"(?i)lost", "^$", "a|b", "é+"}) CHECK(pattern_problem(pattern) == "");
}

TEST_CASE("line matcher: a campaign is known by the Lease's whole name in each of client-go's wordings") {
  const auto campaigns = [](const std::string& line) {
    return first_match(campaign_pattern("flux/a.b"), line + "\n") != "none";
  };
  CHECK(campaigns(R"(I0102 1 leaderelection.go:9] "In other words" lock="flux/a.b")"));
  CHECK(campaigns("I0102 leaderelection.go:257] attempting to acquire leader lease flux/a.b..."));
  CHECK(campaigns("attempting to acquire leader lease  flux/a.b..."));
  CHECK(campaigns(R"("Attempting to acquire leader lease..." lock="flux/a.b")"));
  CHECK(campaigns(R"({"msg":"Attempting to acquire leader lease...","lock":"flux/a.b"})"));
  CHECK(campaigns(
      R"({"level":"info","logger":"runtime","msg":"attempting to acquire leader lease flux/a.b...\n"})"));
  CHECK(campaigns("2025-01-02T03:04:05Z\tINFO\tattempting to acquire leader lease flux/a.b..."));
  CHECK(campaigns(
      R"(time="2025-01-02 03:04:05" level=info msg="attempting to acquire leader lease flux/a.b...")"));

  // What a user wrote in an object, as each logger would quote it.
  const std::string said = "attempting to acquire leader lease flux/a.b...";
  CHECK_FALSE(campaigns("E0102 sync.go:9] bad name: x] " + said));
  CHECK_FALSE(campaigns(R"(E0102 sync.go:9] "Bad name" name=")" + said + '"'));
  CHECK_FALSE(campaigns(R"({"msg":"Bad name","name":"\",\"msg\":\")" + said + R"("})"));
  CHECK_FALSE(campaigns(R"({"msg":"Bad status","status":{"message":")" + said + R"("}})"));
  CHECK_FALSE(campaigns("2025-01-02T03:04:05Z\tERROR\tBad name\t{\"name\": \"" + said + "\"}"));
  CHECK_FALSE(campaigns(R"(level=error msg="Bad name" name="x msg=\")" + said + '"'));

  CHECK_FALSE(campaigns("attempting to acquire leader lease flux/a.b-other..."));
  CHECK_FALSE(campaigns("attempting to acquire leader lease flux/a.b.c..."));
  CHECK_FALSE(campaigns("attempting to acquire leader lease my-flux/a.b..."));
  CHECK_FALSE(campaigns("attempting to acquire leader lease flux/axb..."));
}

}  // namespace
}  // namespace leasekeeper::process
