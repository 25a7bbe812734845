#include "cli/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/file.h"
#include "base/text.h"

namespace leasekeeper::cli {
namespace {

constexpr std::size_t column_gap = 3;

std::size_t width(const Cell& cell) {
  const auto text = printable(cell.text);
  return std::count_if(text.begin(), text.end(), [](unsigned char byte) { return (byte & 0xc0) != 0x80; });
}

}  // namespace

std::string paint(const Cell& cell) {
  static const bool in_colour =
      ::isatty(STDOUT_FILENO) == 1 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  if (!in_colour || cell.colour == Colour::none) return printable(cell.text);
  return fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(cell.colour), printable(cell.text));
}

std::string format_table(const std::vector<std::string>& heading, std::vector<Row> rows) {
  auto& first = *rows.emplace(rows.begin());
  for (const auto& title : heading) first.push_back({title, Colour::bold});

  std::vector<std::size_t> widths(heading.size());
  for (auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (row[column].text.empty()) row[column] = {"-"};
      widths.at(column) = std::max(widths.at(column), width(row[column]));
    }
  }

  std::string table;
  for (const auto& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      table += paint(row[column]);
      table += column + 1 == row.size() ? "\n"
                                        : std::string(widths[column] - width(row[column]) + column_gap, ' ');
    }
  }
  return table;
}

void show(std::string_view text) {
  fmt::print("{}", text);
  checked(std::fflush(stdout), "cannot write to standard output");
}

void say(const std::string& line, Colour colour) { show(paint({line, colour}) + "\n"); }

}  // namespace leasekeeper::cli
