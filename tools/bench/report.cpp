#include <fmt/core.h>

#include <algorithm>

#include "bench/part.h"

namespace leasekeeper::bench {
namespace {

constexpr int width = 760;
constexpr int label_width = 110;
constexpr int longest_bar = 540;
constexpr int bar_pitch = 22;
constexpr int comparison_height = 82;

std::string bar(int top, const std::string& name, const std::string& colour, double value,
                const Comparison& comparison) {
  const double scale = longest_bar / std::max({comparison.client_go, comparison.leasekeeper, 1e-9});
  const double length = std::max(1.0, value * scale);
  return fmt::format(R"(<text x="16" y="{0}">{1}</text>
<rect x="{2}" y="{3}" width="{4:.1f}" height="16" fill="{5}"/>
<text x="{6:.1f}" y="{0}">{7} {8}</text>
)",
                     top + 13, name, label_width, top, length, colour, label_width + length + 6,
                     figure(value), comparison.unit);
}

}  // namespace

std::string markdown(const Report& report) {
  std::string text;
  if (!report.rows.empty()) {
    text = "| At 15s/10s/2s | client-go | leasekeeper | Ratio |\n| --- | --- | --- | --- |\n";
  }
  for (const auto& [measure, client_go, leasekeeper, ratio] : report.rows) {
    text += fmt::format("| {} | {} | {} | {} |\n", measure, client_go, leasekeeper, ratio);
  }
  return text + report.tables;
}

std::string svg(const std::vector<Comparison>& comparisons) {
  std::string body;
  int top = 12;
  for (const auto& comparison : comparisons) {
    body +=
        fmt::format("<text x=\"16\" y=\"{}\" font-weight=\"bold\">{}</text>\n", top + 14, comparison.title);
    body += bar(top + bar_pitch, "client-go", "#8c959f", comparison.client_go, comparison);
    body += bar(top + 2 * bar_pitch, "leasekeeper", "#0969da", comparison.leasekeeper, comparison);
    top += comparison_height;
  }
  return fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" font-family="sans-serif" font-size="13">
<title>leasekeeper beside client-go's elector</title>
<rect width="{0}" height="{1}" fill="#fff"/>
{2}</svg>
)",
      width, top, body);
}

}  // namespace leasekeeper::bench
