#include <fmt/core.h>

#include "bench/part.h"

namespace leasekeeper::bench {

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

}  // namespace leasekeeper::bench
