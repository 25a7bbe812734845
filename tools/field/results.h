#pragma once

#include <optional>
#include <string>
#include <vector>

namespace leasekeeper::field {

// What one fault did to one program, on one side.
struct Result {
  std::string program;
  std::string fault;
  bool has_keeper = false;
  bool allows_restarts = true;
  double noise = 0;  // the seconds that a keeper may lose to stock
  int restarts = 0;
  std::optional<double> recovery;  // seconds until its job was done again; nothing for never
  std::optional<double> unserved;  // seconds; nothing if it serves nobody
  double overrun = 0;              // seconds that it served as a leader whose Lease had expired
  double overlap = 0;              // seconds with two leaders
  std::string breach;
};

// A line of the file of results.
std::string to_line(const Result& result);
std::vector<Result> from_lines(const std::string& text);

// Why the keeper fails; empty if it does not.
std::string judge(const Result& stock, const Result& kept);

struct Report {
  std::string text;  // a table in Markdown, with the faults in the order given, and what failed
  bool passed = false;
};

// A later result replaces an earlier one, and is named as a rerun.
Report report(const std::vector<Result>& results, const std::vector<std::string>& faults);

}  // namespace leasekeeper::field
