#include "inject/probes.h"

#include <fmt/core.h>

#include "inject/command_line.h"
#include "inject/error.h"

namespace leasekeeper::inject {
namespace {

// `run` calls a controller stuck after three failures, and has these defaults.
constexpr long failures_until_stuck = 3;
constexpr long default_interval_seconds = 10;
constexpr long default_start_seconds = 60;
constexpr long longest_seconds = 365L * 24 * 3600;

// How long the kubelet lets the probe fail.
long patience(const Node& probe) {
  if (!probe) return 0;
  return std::min(probe["periodSeconds"].integer_or(10), longest_seconds) *
         probe["failureThreshold"].integer_or(3);
}

long port_of(const Node& container, const Node& port) {
  if (port && port.text().find_first_not_of("0123456789") == std::string::npos) return port.integer_or(0);
  if (const Node* named = find_named(container["ports"], port.text()))
    return (*named)["containerPort"].integer_or(0);
  throw Error(
      port.source.line,
      fmt::format("a probe names the port \"{}\", which is not among the container's ports", port.text()));
}

// Empty for a probe that the keeper cannot make.
std::string url_of(const Node& container, const Node& probe) {
  const Node& get = probe["httpGet"];
  if (!get || !get["httpHeaders"].items().empty()) return "";
  // An argument such as $(POD_IP):8081 leaves loopback unanswered.
  const auto port = port_of(container, get["port"]);
  if (get["host"].text().empty() && CommandLine(container).mentions(fmt::format("):{}", port))) return "";

  auto host = get["host"].text().empty() ? "127.0.0.1" : get["host"].text();
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  const auto& path = get["path"].text();
  return fmt::format("{}://{}:{}{}{}", get["scheme"].text() == "HTTPS" ? "https" : "http", host, port,
                     path.starts_with('/') ? "" : "/", path);
}

void match_patience(Target& target) {
  const Node& liveness = target.container["livenessProbe"];
  const Node& startup = target.container["startupProbe"];
  const auto interval = (patience(liveness) + failures_until_stuck - 1) / failures_until_stuck;
  if (interval > default_interval_seconds)
    target.settings.offer("probe-interval", fmt::format("{}s", interval));

  long start = 0;
  for (const Node* probe : {&startup, &liveness})
    start += (*probe)["initialDelaySeconds"].integer_or(0) + patience(*probe);
  if (start > default_start_seconds) target.settings.offer("start-timeout", fmt::format("{}s", start));
}

void move_probe(Target& target, const std::string& name, const std::string& flag) {
  if (!target.container[name]) return;
  if (const auto url = url_of(target.container, target.container[name]); !url.empty()) {
    target.settings.offer(flag, url);
  } else if (!target.is_exclusive()) {
    return;  // with a controller on every replica, the kubelet can go on making it
  } else if (!target.settings.has(flag)) {
    target.notice(
        fmt::format("its {} is dropped, since a standby would fail it and the keeper makes only HTTP checks "
                    "on loopback without headers; --{} gives it one",
                    name, flag));
  }
  target.container.erase(name);
}

}  // namespace

void move_probes(Target& target) {
  if (target.attaches()) {
    // Replicas take turns at restarts, and a turn lasts until the new process is ready.
    target.settings.offer("ready-url", url_of(target.container, target.container["readinessProbe"]));
    return;
  }
  if (target.is_exclusive() && target.container["lifecycle"]["postStart"]) {
    target.notice(
        "its postStart hook also runs on a standby, with no controller; if it fails there, so does the pod");
  }
  match_patience(target);
  move_probe(target, "livenessProbe", "health-url");
  move_probe(target, "readinessProbe", "ready-url");
  if (target.is_exclusive() || !target.container["livenessProbe"]) target.container.erase("startupProbe");
}

}  // namespace leasekeeper::inject
