#include "field/results.h"

#include <fmt/core.h>

#include <map>
#include <set>
#include <stdexcept>
#include <tuple>

#include "base/json.h"
#include "support/files.h"

namespace leasekeeper::field {
namespace {

std::string milliseconds(std::optional<double> seconds) {
  return seconds ? fmt::format("{:.0f}", *seconds * 1000) : "null";
}

std::optional<double> seconds(const Json& milliseconds) {
  if (!milliseconds.integer()) return std::nullopt;
  return static_cast<double>(*milliseconds.integer()) / 1000;
}

std::string cell(const Result* result) {
  if (result == nullptr) return "";
  return fmt::format("{}/{}{}", result->restarts,
                     result->recovery ? fmt::format("{:.0f}", *result->recovery) : "never",
                     result->unserved ? fmt::format("/{:.0f}", *result->unserved) : "");
}

std::string table(const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows.at(0).size());
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], row[at].size());
  }
  std::string text;
  for (const auto& row : rows) {
    for (std::size_t at = 0; at < row.size(); ++at) text += fmt::format("| {:{}} ", row[at], widths[at]);
    text += "|\n";
    if (&row != &rows.front()) continue;
    for (const auto width : widths) text += "| " + std::string(width, '-') + " ";
    text += "|\n";
  }
  return text;
}

}  // namespace

std::string to_line(const Result& result) {
  return fmt::format(
      R"({{"program":{},"fault":{},"keeper":{},"allowsRestarts":{},"noiseMs":{},"restarts":{},"recoveryMs":{},)"
      R"("unservedMs":{},"overrunMs":{},"overlapMs":{},"breach":{}}})"
      "\n",
      json_quote(result.program), json_quote(result.fault), result.has_keeper, result.allows_restarts,
      milliseconds(result.noise), result.restarts, milliseconds(result.recovery),
      milliseconds(result.unserved), milliseconds(result.overrun), milliseconds(result.overlap),
      json_quote(result.breach));
}

std::vector<Result> from_lines(const std::string& text) {
  std::vector<Result> results;
  for (const auto& line : support::lines(text)) {
    const auto json = Json::parse(line);
    if (!json["restarts"].integer()) throw std::runtime_error("not a result: " + line);
    results.push_back({.program = json["program"].text(),
                       .fault = json["fault"].text(),
                       .has_keeper = json["keeper"].boolean() == true,
                       .allows_restarts = json["allowsRestarts"].boolean() == true,
                       .noise = seconds(json["noiseMs"]).value_or(0),
                       .restarts = static_cast<int>(*json["restarts"].integer()),
                       .recovery = seconds(json["recoveryMs"]),
                       .unserved = seconds(json["unservedMs"]),
                       .overrun = seconds(json["overrunMs"]).value_or(0),
                       .overlap = seconds(json["overlapMs"]).value_or(0),
                       .breach = json["breach"].text()});
  }
  return results;
}

std::string judge(const Result& stock, const Result& kept) {
  if (!kept.breach.empty()) return kept.breach;
  if (kept.overlap > 0) return fmt::format("two replicas led for {:.1f} s", kept.overlap);
  if (kept.overrun > 0) return fmt::format("it served for {:.1f} s with an expired Lease", kept.overrun);
  if (!kept.allows_restarts && kept.restarts > 0) return "it was restarted";
  // A restart that cures what stock never gets over is no loss.
  const bool is_cure = kept.recovery && !stock.recovery;
  if (kept.restarts > stock.restarts && !is_cure) return "it has more restarts than stock";
  if (stock.recovery && !kept.recovery) return "it never did its job again";
  if (stock.recovery && *kept.recovery > *stock.recovery + kept.noise)
    return "it did its job later than stock";
  // What stock served with an expired Lease, only a second leader could match.
  if (kept.unserved.value_or(0) > stock.unserved.value_or(0) + stock.overrun + kept.noise)
    return "it served less than stock";
  return "";
}

Report report(const std::vector<Result>& results, const std::vector<std::string>& faults) {
  std::map<std::tuple<std::string, std::string, bool>, const Result*> latest;
  std::set<std::string> programs;
  std::map<std::string, std::set<std::string>> reruns;
  for (const auto& result : results) {
    programs.insert(result.program);
    if (!latest.insert_or_assign({result.fault, result.program, result.has_keeper}, &result).second)
      reruns[result.fault].insert(result.program);
  }

  std::vector<std::vector<std::string>> rows{{"Fault", "Side"}};
  rows[0].insert(rows[0].end(), programs.begin(), programs.end());
  std::string notes;
  int passed = 0;
  int failed = 0;
  for (const auto& fault : faults) {
    std::vector<std::string> stock_row{fault, "stock"};
    std::vector<std::string> kept_row{"", "keeper"};
    const int before = passed + failed;
    for (const auto& program : programs) {
      const Result* stock = latest[{fault, program, false}];
      const Result* kept = latest[{fault, program, true}];
      stock_row.push_back(cell(stock));
      kept_row.push_back(cell(kept));
      if (stock == nullptr && kept == nullptr) continue;
      const auto failure =
          stock != nullptr && kept != nullptr ? judge(*stock, *kept) : "one side has no result";
      ++(failure.empty() ? passed : failed);
      if (!failure.empty())
        kept_row.back() += " !", notes += fmt::format("failed: {}, {}: {}\n", program, fault, failure);
      if (stock != nullptr && stock->overlap > 0)
        notes += fmt::format("note: {}, {}: two stock replicas led for {:.1f} s\n", program, fault,
                             stock->overlap);
      if (stock != nullptr && stock->overrun > 0)
        notes += fmt::format("note: {}, {}: the stock leader served for {:.0f} s with an expired Lease\n",
                             program, fault, stock->overrun);
      if (stock != nullptr && !stock->breach.empty())
        notes += fmt::format("note: {}, {}, stock: {}\n", program, fault, stock->breach);
    }
    if (passed + failed > before) rows.insert(rows.end(), {stock_row, kept_row});
    if (!reruns.contains(fault)) continue;
    notes += "rerun: " + fault + ":";
    for (const auto& program : reruns[fault]) notes += " " + program;
    notes += "\n";
  }
  return {fmt::format("Restarts / seconds until the job is done again / seconds unserved\n\n{}\n{}field: {} "
                      "passed, {} failed\n",
                      table(rows), notes, passed, failed),
          passed > 0 && failed == 0};
}

}  // namespace leasekeeper::field
