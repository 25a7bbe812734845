#include "support/replica.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "support/files.h"

namespace leasekeeper::support {
namespace {

void replace(std::string& word, const std::string& from, const std::string& to) {
  if (const auto at = word.find(from); at != word.npos) word.replace(at, from.size(), to);
}

}  // namespace

Words test_controller(Site& site, const Words& orders) {
  return Words{built("tests/support/test-controller"), site.record().path()} + orders;
}

ReplicaOptions proxied(Words command, Form form, const Words& flags) {
  return {.form = form,
          .flags =
              Words{"--mode=proxy", "--proxy-listen", relay_address, "--write-kubeconfig", relay_kubeconfig} +
              flags,
          .command = std::move(command),
          .environment = {{"LEASEKEEPER_LEASE", ""},
                          {"LEASEKEEPER_LEASE_DURATION", ""},
                          {"LEASEKEEPER_RENEW_DEADLINE", ""},
                          {"LEASEKEEPER_RETRY_PERIOD", ""}}};
}

Replica::Replica(Site& site, std::string name, ReplicaOptions options)
    : site_(site),
      name_(std::move(name)),
      options_(std::move(options)),
      directory_(make_directory(site.directory() + "/" + name_)),
      proxy_(site.api().port()) {
  if (options_.binary.empty()) options_.binary = environment("E2E_BINARY");
  if (options_.binary.empty()) options_.binary = built("leasekeeper");
  if (options_.keeper_user) options_.binary = copy_program(options_.binary, directory_);
  site.api().write_kubeconfig(kubeconfig(), proxy_.url(), site.token(), site.name_space());
  make_directory(share());
  append_file(directory_ + "/orders", "");
  if (!options_.start) return;
  start_keeper();
  if (options_.form != Form::wrapper) start_container();
}

void Replica::use_admin_token() const {
  site_.api().write_kubeconfig(kubeconfig(), proxy_.url(), site_.api().admin_token(), site_.name_space());
}

Words Replica::expand(Words words) const {
  for (auto& word : words) {
    replace(word, controller_url, "http://" + address(controller_port_));
    replace(word, own_kubeconfig, kubeconfig());
    replace(word, relay_kubeconfig, relay_kubeconfig_path());
    replace(word, relay_address, address(relay_port_));
    replace(word, own_api_url, proxy_.url());
  }
  return words;
}

// Attach looks at every process on the machine, so the name must be this replica's alone.
std::string Replica::attach_name() const { return site_.name_space() + "-" + name_; }

Words Replica::controller_command() const {
  if (!options_.command.empty()) return expand(options_.command);
  Words command = test_controller(
      site_, Words{"follow=" + directory_ + "/orders", fmt::format("listen={}", controller_port_)} +
                 expand(options_.orders));
  if (options_.keeper_user || options_.container_user) command[0] = copy_program(command[0], directory_);
  if (options_.form == Form::attach) {
    const auto link = directory_ + "/" + attach_name();
    if (!exists(link)) checked(::symlink(command[0].c_str(), link.c_str()), link);
    command[0] = link;
  }
  return command;
}

Words Replica::form_arguments() const {
  switch (options_.form) {
    case Form::wrapper: return Words{"--"} + controller_command();
    case Form::sidecar: return {"--share", share()};
    case Form::attach: return {"--mode", "always-on", "--attach", attach_name()};
  }
  return {};
}

void Replica::start_keeper() {
  // In proxy mode the process that was started is a parent, whose keeper dies a moment after it.
  keeper_.reset();
  eventually(name_ + "'s last keeper has gone", [this] { return !connect_to(http_port_); });

  Environment environment = options_.environment;
  environment.insert({{"POD_NAME", name_},
                      {"POD_NAMESPACE", site_.name_space()},
                      {"LEASEKEEPER_KUBECONFIG", kubeconfig()},
                      {"LEASEKEEPER_LEASE", site_.lease_name()},
                      {"LEASEKEEPER_LEASE_DURATION", format_duration(site_.timings().lease_duration)},
                      {"LEASEKEEPER_RENEW_DEADLINE", format_duration(site_.timings().renew_deadline)},
                      {"LEASEKEEPER_RETRY_PERIOD", format_duration(site_.timings().retry_period)},
                      {"LEASEKEEPER_LISTEN", address(http_port_)}});
  std::erase_if(environment, [](const auto& variable) { return variable.second.empty(); });
  keeper_.emplace(Launch{.command = Words{options_.binary, "run"} + expand(options_.flags) + form_arguments(),
                         .log = directory_ + "/keeper.log",
                         .environment = environment,
                         .user = options_.keeper_user,
                         .output = options_.form == Form::wrapper ? options_.controller_output : "",
                         .errors = options_.keeper_errors});
  eventually(name_ + "'s keeper answers or has exited",
             [this] { return get("/healthz").status != 0 || !keeper_->running(); });
}

void Replica::start_container() {
  // A shim that starts before its keeper has no copy of the binary yet.
  const auto copy = share() + "/leasekeeper";
  const Words shim =
      exists(copy) ? Words{copy, "shim", "--"} : Words{options_.binary, "shim", "--share", share(), "--"};
  container_.emplace(
      Launch{.command = (options_.form == Form::sidecar ? shim : Words{}) + controller_command(),
             .log = directory_ + "/container.log",
             .environment = {{"POD_NAME", name_}},
             .user = options_.container_user,
             .output = options_.controller_output});
}

pid_t Replica::shim_pid() {
  if (options_.form == Form::sidecar) return container_->pid();
  const auto found = children(keeper_->pid());
  if (found.size() != 1) throw std::runtime_error(fmt::format("the keeper has {} children", found.size()));
  return found.front();
}

std::string Replica::controller_log() const {
  return options_.form == Form::wrapper ? log() : contents(directory_ + "/container.log");
}

std::string Replica::log() const { return contents(directory_ + "/keeper.log"); }

Response Replica::get(const std::string& path) const {
  return fetch({.url = "http://" + address(http_port_) + path, .timeout = 10s});
}

pid_t Replica::controller_pid() const { return status()["controller"]["pid"].integer().value_or(0); }

pid_t Replica::await_controller() const {
  pid_t pid = 0;
  eventually(name_ + "'s keeper knows its controller", [&] {
    pid = controller_pid();
    return pid != 0;
  });
  return pid;
}

int Replica::decisions(const std::string& decision) const {
  const auto all = status()["decisions"].items();
  return std::count_if(all.begin(), all.end(),
                       [&](const Json& one) { return one["decision"].text() == decision; });
}

double Replica::metric(const std::string& name, const std::string& label) const {
  double sum = 0;
  for (const auto& line : lines(get("/metrics").body)) {
    if (line.starts_with(name + "{") && contains(line, label)) sum += std::stod(line.substr(line.rfind(' ')));
  }
  return sum;
}

Run Replica::await_run(std::size_t number) const {
  eventually(fmt::format("{} has started controller number {}", name_, number),
             [&] { return runs().size() >= number; });
  return runs()[number - 1];
}

void Replica::await_work() const {
  const Time since = now();
  eventually(name_ + "'s controller works", [&] {
    const auto all = runs();
    return !all.empty() && all.back().last > since;
  });
}

void Replica::tell(const std::string& order) const {
  await_run(1);
  append_file(directory_ + "/orders", order + "\n");
}

}  // namespace leasekeeper::support
