// "leasekeeper.label.metricsUrl" in the chart does the same.
#include "inject/metrics_page.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include <vector>

#include "inject/object.h"

namespace leasekeeper::inject {
namespace {

// The best sign comes first.
std::vector<std::string> declared_ports(const Node& pod, const Node& container) {
  std::vector<std::string> ports;
  std::string words;
  for (const auto* list : {"command", "args"}) {
    for (const auto& word : container[list].items()) words += " " + word.text();
  }
  if (std::string port;
      RE2::PartialMatch(words, R"( --?metrics-(?:bind-address|addr)[= ][^ ]*:([0-9]+))", &port))
    ports.push_back(port);

  // The annotation is the pod's, and may mean another container.
  const auto scraped = annotation(pod, "prometheus.io/port").text();
  bool is_ours = pod["spec"]["containers"].items().size() == 1;
  for (const auto& port : container["ports"].items()) is_ours |= port["containerPort"].text() == scraped;
  if (is_ours) ports.push_back(scraped);

  for (const auto& port : container["ports"].items()) {
    if (RE2::PartialMatch(port["name"].text(), "metrics|prom")) ports.push_back(port["containerPort"].text());
  }
  return ports;
}

}  // namespace

std::string declared_metrics_url(const Node& pod, const Node& container) {
  for (const auto& port : declared_ports(pod, container)) {
    if (!RE2::FullMatch(port, "[1-9][0-9]{0,4}") || std::stoi(port) > 65535) continue;
    const bool is_scraped = annotation(pod, "prometheus.io/port").text() == port;
    const auto path = annotation(pod, "prometheus.io/path").text();
    bool is_secure =
        port == "8443" || (is_scraped && annotation(pod, "prometheus.io/scheme").text() == "https");
    for (const auto& one : container["ports"].items())
      is_secure |= one["containerPort"].text() == port && RE2::PartialMatch(one["name"].text(), "https");
    return fmt::format("{}://127.0.0.1:{}{}", is_secure ? "https" : "http", port,
                       is_scraped && RE2::FullMatch(path, "/[!-~]*") ? path : "/metrics");
  }
  return "";
}

}  // namespace leasekeeper::inject
