#include "field/world.h"

#include <fmt/core.h>

#include <future>

#include "support/files.h"

namespace leasekeeper::field {
namespace {

constexpr auto http1_front_end = R"(defaults
  mode http
  timeout connect 5s
  timeout client 2h
  timeout server 2h
listen api
  bind {} ssl crt {} alpn http/1.1
  server api {} ssl ca-file {} alpn http/1.1
)";

}  // namespace

void insist(const std::function<void()>& change) {
  for (const Time deadline = now() + 2min;; sleep_for(500ms)) {
    try {
      return change();
    } catch (const std::runtime_error&) {
      if (now() > deadline) throw;
    }
  }
}

std::optional<Duration> time_job(Job& job, int round, Time since, Duration limit) {
  for (; now() < since + limit; sleep_for(now() < since + 10s ? 250ms : 1s)) {
    bool is_done = false;
    insist([&] { is_done = job.done(round); });
    if (is_done) return now() - since;
  }
  return std::nullopt;
}

World::World(const Programs& programs, const std::string& binary)
    : proxy_(control_plane_.api().port(), Loopback::node) {
  for (const Program* program : programs)
    throttles_[&workloads_.emplace_back(control_plane_.api(), *program, binary, proxy_.port())];
  for (auto& workload : workloads_) workload.start();
}

void World::each(const std::function<void(Workload&)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(workloads_.size());
  for (auto& workload : workloads_)
    running.push_back(std::async(std::launch::async, work, std::ref(workload)));
  for (auto& one : running) one.get();
}

void World::ask() {
  begin_round();
  each([this](Workload& workload) { ask(workload); });
}

void World::ask(Workload& workload) const {
  insist([&] { workload.job().change(round_); });
}

std::optional<Duration> World::await_job(Workload& workload, Time since, Duration limit) const {
  return time_job(workload.job(), round_, since, limit);
}

void World::settle() {
  ask();
  each([this](Workload& workload) {
    const auto& name = workload.program().name;
    workload.forget_back_off();
    eventually(
        name + " is steady", [&] { return workload.is_steady() || (sleep_for(500ms), false); }, 4min);
    if (!await_job(workload, now(), 4min))
      throw std::runtime_error(name + " does not do its job, with no fault");
    workload.forget_back_off();
  });
}

void World::refuse() {
  is_cut_off_ = true;
  proxy_.refuse();
}

void World::stall() {
  is_cut_off_ = true;
  proxy_.stall();
}

void World::delay_replies(Duration delay) {
  is_cut_off_ = true;
  proxy_.delay_replies(delay);
}

void World::silence_open_connections() {
  if (proxy_.silence_open_connections() == 0) throw std::runtime_error("no connection was open");
}

void World::throttle() {
  is_cut_off_ = true;
  each([this](Workload& workload) {
    throttles_.at(&workload).emplace(workload.stage().site(), Throttle::Scope::everything);
  });
}

void World::use_http1_front_end(bool is_used) {
  const Api& api = control_plane_.api();
  const int port = is_used ? reserve_port() : api.port();
  if (is_used) {
    const auto [certificate, key] = api.serving_certificate();
    const auto pair = write_file(api.directory() + "/front-end.pem", contents(certificate) + contents(key));
    const auto settings =
        write_file(api.directory() + "/front-end.cfg",
                   fmt::format(http1_front_end, address(port), pair, address(api.port()), certificate));
    front_end_.emplace(Launch{.command = {"haproxy", "-db", "-n", "2000", "-f", settings},
                              .log = api.directory() + "/front-end.log"});
    eventually("the front end listens", [&] { return bool(connect_to(port)); });
  }
  proxy_.route_to(port);
  proxy_.hang_up();
  proxy_.heal();
}

void World::heal() {
  is_cut_off_ = false;
  proxy_.heal();
  each([this](Workload& workload) { throttles_.at(&workload).reset(); });
}

}  // namespace leasekeeper::field
