#include "field/pod.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <stdexcept>

#include "base/text.h"
#include "field/program.h"
#include "support/files.h"
#include "support/sockets.h"

namespace leasekeeper::field {
namespace {

// The kubelet's.
constexpr Duration time_to_notice = 1s;
constexpr Duration first_back_off = 10s;
constexpr Duration longest_back_off = 5min;
constexpr Duration calm_that_resets = 10min;

constexpr auto start_of_container = "the container starts";

Duration seconds_in(const Json& field) { return field.integer().value_or(0) * 1s; }

std::string expand(std::string text, const Environment& variables) {
  for (const auto& [name, value] : variables) {
    const auto reference = "$(" + name + ")";
    for (auto at = text.find(reference); at != text.npos; at = text.find(reference, at + value.size()))
      text.replace(at, reference.size(), value);
  }
  return text;
}

Words words_in(const Json& list, const Environment& variables = {}) {
  Words words;
  for (const auto& word : list.items()) words.push_back(expand(word.text(), variables));
  return words;
}

Page page_of(const Json& probe) {
  const Json get = probe["httpGet"];
  return {static_cast<int>(get["port"].integer().value_or(0)), get["path"].text(),
          get["scheme"].text() == "HTTPS"};
}

}  // namespace

Pod::Pod(Stage& stage, Json spec, std::string binary, int api_port)
    : stage_(stage), spec_(std::move(spec)), binary_(std::move(binary)), api_port_(api_port) {
  // A process dies with the thread that started it, so that thread starts them all.
  thread_ = std::jthread([this](const std::stop_token& stop) { live(stop); });
  eventually(
      "a pod is made", [this] { return ready_ || !failure().empty(); }, 3min);
  if (!ready_) throw std::runtime_error(failure());
}

void Pod::live(const std::stop_token& stop) {
  try {
    sandbox_.emplace(stage_, !binary_.empty());
    log_.emplace(sandbox_->directory() + "/container.log");
    ready_ = true;
    for (; !stop.stop_requested() && !deleted_; sleep_for(200ms)) tend();
    if (deleted_) {
      note("the pod is deleted");
      const Time deadline = end_of_grace();
      stop_container(deadline);
      stop_keeper(deadline);
    }
  } catch (const std::exception& error) {
    const std::lock_guard lock(mutex_);
    failure_ = error.what();
  }
  main_ = 0;
}

void Pod::tend() {
  if (!binary_.empty() && !(keeper_ && keeper_->running())) start_keeper();
  if (container_ && !container_->running()) note_exit();
  if (forgiven_.exchange(false)) back_off_ = 0s, next_start_ = long_ago;
  if (!container_ && now() >= next_start_) start_container();
  if (container_ && now() >= next_probe_) probe();
}

void Pod::start_keeper() {
  if (keeper_) ++restarts_, sleep_for(time_to_notice);
  const Json sidecar = spec_["initContainers"].items().at(0);
  keeper_.emplace(Launch{.command = sandbox_->in_sidecar(Words{binary_} + words_in(sidecar["args"])),
                         .log = sandbox_->directory() + "/keeper.log",
                         .environment = variables(sidecar)});
  const auto has_started = [&] { return answers(address(), page_of(sidecar["livenessProbe"]), 1s); };
  eventually(
      sandbox_->name() + "'s keeper answers", [&] { return !keeper_->running() || has_started(); }, 1min);
}

void Pod::start_container() {
  const auto environment = variables(container_spec_);
  note(start_of_container);
  container_.emplace(
      Launch{.command = sandbox_->in_container(words_in(container_spec_["command"], environment)),
             .log = log_->path(),
             .environment = environment});
  eventually(sandbox_->name() + "'s container starts", [this] {
    const auto processes = sandbox_->container_processes();
    if (!processes.empty()) main_ = *std::ranges::min_element(processes);
    return runs() || !container_->running();
  });
  started_ = now();
  failed_probes_ = 0;
  const Json liveness = container_spec_["livenessProbe"];
  next_probe_ = liveness ? now() + std::max(seconds_in(liveness["initialDelaySeconds"]),
                                            seconds_in(liveness["periodSeconds"]))
                         : never;

  const auto hook = words_in(container_spec_["lifecycle"]["postStart"]["exec"]["command"]);
  if (hook.empty()) return;
  Process process({.command = sandbox_->in_container(hook),
                   .log = sandbox_->directory() + "/hook.log",
                   .environment = environment});
  if (process.wait(3min) == 0) return;
  note("the postStart hook failed");
  stop_container(end_of_grace());
}

void Pod::note_exit() {
  if (uptime() > calm_that_resets) back_off_ = 0s;
  main_ = 0;
  note(fmt::format("the container exited with {}", *container_->status()));
  container_.reset();
  sandbox_->empty_container();
  if (!killed_.exchange(false)) ++restarts_;
  next_start_ = now() + std::max(back_off_, time_to_notice);
  back_off_ = std::clamp(2 * back_off_, first_back_off, longest_back_off);
}

void Pod::probe() {
  const Json liveness = container_spec_["livenessProbe"];
  next_probe_ = now() + seconds_in(liveness["periodSeconds"]);
  const bool passed = answers(address(), page_of(liveness), seconds_in(liveness["timeoutSeconds"]));
  failed_probes_ = passed ? 0 : failed_probes_ + 1;
  if (failed_probes_ < liveness["failureThreshold"].integer()) return;
  note("the liveness probe failed");
  stop_container(end_of_grace());
}

void Pod::stop_container(Time deadline) {
  if (!container_) return;
  if (const pid_t pid = main_; pid != 0 && container_->running()) ::kill(pid, SIGTERM);
  if (!within(deadline - now(), [this] { return !container_->running(); })) note("the grace period is over");
  sandbox_->empty_container();
  container_->wait();
}

void Pod::stop_keeper(Time deadline) {
  main_ = 0;
  if (!keeper_ || !keeper_->running()) return;
  for (const pid_t pid : children(keeper_->pid())) ::kill(pid, SIGTERM);
  if (!within(std::max<Duration>(deadline - now(), 2s), [this] { return !keeper_->running(); }))
    note("the keeper is killed");
  keeper_.reset();
}

void Pod::kill_container() {
  const pid_t pid = main_;
  if (pid == 0) return;
  note("SIGKILL");
  killed_ = true;
  ::kill(pid, SIGKILL);
}

bool Pod::leads() {
  const std::lock_guard lock(mutex_);
  const pid_t pid = main_;
  for (auto line : log_->new_lines()) {
    std::ranges::transform(line, line.begin(), [](unsigned char letter) { return std::tolower(letter); });
    if (contains(line, "successfully acquired lease")) has_won_ = true;
    for (const char* end :
         {start_of_container, "attempting to acquire leader lease", "failed to renew lease"})
      has_won_ = has_won_ && !contains(line, end);
  }
  return has_won_ && pid != 0 && alive(pid) && !stopped(pid);
}

Environment Pod::variables(const Json& container) const {
  const Environment fields{{"metadata.name", sandbox_->name()},
                           {"metadata.namespace", stage_.site().name_space()},
                           {"metadata.uid", make_uuid()},
                           {"status.podIP", address()}};
  Environment all{{"KUBERNETES_SERVICE_HOST", node_address},
                  {"KUBERNETES_SERVICE_PORT", std::to_string(api_port_)},
                  {"KUBERNETES_SERVICE_PORT_HTTPS", std::to_string(api_port_)}};
  for (const auto& variable : container["env"].items()) {
    auto value = expand(variable["value"].text(), all);
    if (const Json field = variable["valueFrom"]["fieldRef"]) value = fields.at(field["fieldPath"].text());
    if (variable["valueFrom"]["resourceFieldRef"])  // the limit on memory, in Mi
      value = std::to_string(std::stol(container["resources"]["limits"]["memory"].text()) << 20);
    all[variable["name"].text()] = value;
  }
  return all;
}

Time Pod::end_of_grace() const { return now() + seconds_in(spec_["terminationGracePeriodSeconds"]); }
Duration Pod::uptime() const { return runs() ? now() - started_.load() : 0s; }
std::string Pod::log() const { return contents(log_->path()); }

std::string Pod::failure() {
  const std::lock_guard lock(mutex_);
  return failure_;
}

void Pod::note(const std::string& text) const {
  append_file(log_->path(),
              fmt::format("field: {} {}\n", format_time(std::chrono::system_clock::now()), text));
}

}  // namespace leasekeeper::field
