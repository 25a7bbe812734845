#pragma once

#include <string>
#include <string_view>
#include <vector>

// Text for people, on standard output. It may be somebody else's, so control characters are escaped.
namespace leasekeeper::cli {

enum class Colour { none = 0, bold = 1, red = 31, green = 32, yellow = 33 };

struct Cell {
  std::string text;
  Colour colour = Colour::none;
};
using Row = std::vector<Cell>;

// In colour only on a terminal, and never with $NO_COLOR.
std::string paint(const Cell& cell);

// Aligned columns under a heading. An empty cell shows as "-".
std::string format_table(const std::vector<std::string>& heading, std::vector<Row> rows);

// Both show at once, in a pipe too. Only the second escapes, and it ends the line.
void show(std::string_view text);
void say(const std::string& line, Colour colour = Colour::none);

}  // namespace leasekeeper::cli
