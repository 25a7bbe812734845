#include "inject/probes.h"

#include <fmt/core.h>

#include "core/settings.h"
#include "inject/error.h"

namespace leasekeeper::inject {
namespace {

constexpr long longest_seconds = longest_duration / 1s;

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

std::string url_of(const Node& container, const Node& get) {
  const auto port = port_of(container, get["port"]);
  auto host = get["host"].text().empty() ? "127.0.0.1" : get["host"].text();
  if (host.find(':') != std::string::npos) host = "[" + host + "]";
  const auto& path = get["path"].text();
  return fmt::format("{}://{}:{}{}{}", get["scheme"].text() == "HTTPS" ? "https" : "http", host, port,
                     path.starts_with('/') ? "" : "/", path);
}

// Empty for a probe that the keeper cannot make by itself.
std::string check_url(const Node& container, const Node& probe) {
  const Node& get = probe["httpGet"];
  return get && get["httpHeaders"].items().empty() ? url_of(container, get) : "";
}

void carry_over_timing(Target& target, const Node& probe, const std::string& check) {
  const auto seconds = [&](const char* field, long usual) {
    return fmt::format("{}s", std::clamp(probe[field].integer_or(usual), 1L, longest_seconds));
  };
  target.probe_timings.offer(check + "-period", seconds("periodSeconds", 10));
  target.probe_timings.offer(check + "-timeout", seconds("timeoutSeconds", 1));
  target.probe_timings.offer(check + "-failures",
                             std::to_string(std::max(probe["failureThreshold"].integer_or(3), 1L)));
}

void match_patience(Target& target) {
  const Node& liveness = target.container["livenessProbe"];
  const Node& startup = target.container["startupProbe"];
  const auto interval = (patience(liveness) + probe_failure_threshold - 1) / probe_failure_threshold;
  if (interval > leasekeeper::Settings().probe_interval / 1s)
    target.settings.offer("probe-interval", fmt::format("{}s", interval));

  long start = 0;
  for (const Node* probe : {&startup, &liveness})
    start += (*probe)["initialDelaySeconds"].integer_or(0) + patience(*probe);
  if (start > CheckSettings().start_timeout / 1s)
    target.settings.offer("start-timeout", fmt::format("{}s", start));
}

void move_probe(Target& target, const std::string& name, const std::string& check, bool with_timing) {
  const auto flag = check + "-url";
  if (!target.container[name]) return;
  if (const auto url = check_url(target.container, target.container[name]); !url.empty()) {
    if (with_timing) carry_over_timing(target, target.container[name], check);
    target.settings.offer(flag, url);
  } else if (!target.is_exclusive()) {
    return;  // with a controller on every replica, the kubelet can go on making it
  } else if (!target.settings.has(flag)) {
    target.notice(
        fmt::format("its {} is dropped, since a standby would fail it and the keeper makes only HTTP checks "
                    "without headers; --{} gives it one",
                    name, flag));
  }
  target.container.erase(name);
}

}  // namespace

void move_probes(Target& target) {
  if (target.attaches()) {
    // Replicas take turns at restarts, and a turn lasts until the new process is ready.
    target.settings.offer("ready-url", check_url(target.container, target.container["readinessProbe"]));
    const Node& probe = target.container["readinessProbe"];
    const auto lag = probe["initialDelaySeconds"].integer_or(0) +
                     probe["periodSeconds"].integer_or(10) * probe["successThreshold"].integer_or(1);
    if (lag > leasekeeper::Settings().min_ready_time / 1s)
      target.settings.offer("min-ready-time", fmt::format("{}s", std::min(lag, longest_seconds)));
    return;
  }
  if (target.is_exclusive() && target.container["lifecycle"]["postStart"]) {
    target.notice(
        "its postStart hook also runs on a standby, with no controller; if it fails there, so does the pod");
  }
  const bool with_timing = !target.settings.has("probe-interval");
  match_patience(target);
  const bool had_liveness = bool(target.container["livenessProbe"]);
  move_probe(target, "livenessProbe", "health", with_timing);
  move_probe(target, "readinessProbe", "ready", with_timing);
  // A liveness check that has the start timeout does a startup probe's job.
  if (had_liveness && target.settings.has("health-url") && !target.container["livenessProbe"]) {
    target.container.erase("startupProbe");
  } else if (target.is_exclusive()) {
    move_probe(target, "startupProbe", "startup", false);
  }
}

void take_liveness_url(Target& target) {
  if (const Node& get = target.container["livenessProbe"]["httpGet"])
    target.settings.offer("liveness-url", url_of(target.container, get));
}

void spare_paused_controller(Target& target, long keeper_port) {
  if (!target.container["livenessProbe"]) return;
  Node& probe = target.container.at("livenessProbe");
  if (probe["httpGet"]) {
    Node& get = probe.at("httpGet");
    get.set("path", Node::string("/livez"));
    get.set("port", Node::number(keeper_port));
    get.erase("host");
    if (get["scheme"]) get.set("scheme", Node::string("HTTP"));
  } else if (!probe["exec"]["command"].items().empty()) {
    const auto words = Node::strings({target.settings.text("share") + "/leasekeeper", "probe",
                                      fmt::format("--url=http://127.0.0.1:{}/paused", keeper_port), "--"})
                           .children;
    auto& command = probe.at("exec").at("command").children;
    command.insert(command.begin(), words.begin(), words.end());
  } else {
    target.notice(fmt::format(
        "the livenessProbe of {} is neither httpGet nor exec, so the kubelet may restart it after a pause of "
        "{}s",
        target.container["name"].text(), patience(probe) - probe["periodSeconds"].integer_or(10)));
  }
}

}  // namespace leasekeeper::inject
