#include "field/workload.h"

#include <algorithm>
#include <stdexcept>

#include "field/manifest.h"
#include "support/files.h"

namespace leasekeeper::field {

std::jthread time_while(std::atomic<Duration>& total, Duration period, const Condition& condition) {
  return std::jthread([&total, period, condition](const std::stop_token& stop) {
    for (Time since = never; !stop.stop_requested(); sleep_for(period)) {
      const bool is_true = condition();
      const Time time = now();
      if (is_true && since != never) total = total.load() + (time - since);
      since = is_true ? time : never;
    }
  });
}

Workload::Workload(const Api& api, const Program& program, const std::string& binary, int api_port)
    : stage_(api, program),
      job_(program.job(stage_)),
      binary_(binary),
      spec_(pod_spec_of(stage_, binary)),
      api_port_(api_port) {
  stage_.replicas = this;
}

void Workload::start() {
  add_pod();
  if (program().elects) {
    add_pod();
    election_check_ = time_while(overlap_, 250ms, [this] { return leaders() > 1; });
  }
  if (program().serves.port != 0) service_check_ = time_while(unserved_, 1s, [this] { return !serves(); });
}

void Workload::add_pod() {
  auto pod = std::make_unique<Pod>(stage_, spec_, binary_, api_port_);
  const std::lock_guard lock(mutex_);
  pods_.push_back(std::move(pod));
}

std::vector<Pod*> Workload::pods() {
  const std::lock_guard lock(mutex_);
  std::vector<Pod*> all;
  all.reserve(pods_.size());
  for (const auto& pod : pods_) all.push_back(pod.get());
  return all;
}

Words Workload::addresses() {
  Words all;
  for (const Pod* pod : pods()) {
    if (pod->runs() && !pod->is_deleted()) all.push_back(pod->address());
  }
  return all;
}

bool Workload::logged(const std::string& text) {
  return std::ranges::any_of(pods(),
                             [&](Pod* pod) { return !pod->is_deleted() && contains(pod->log(), text); });
}

bool Workload::serves() {
  return std::ranges::any_of(addresses(),
                             [this](const auto& host) { return answers(host, program().serves, 1s); });
}

int Workload::leaders() {
  return static_cast<int>(
      std::ranges::count_if(pods(), [](Pod* pod) { return pod->runs() && pod->leads(); }));
}

Pod& Workload::leader() {
  Pod* found = nullptr;
  const auto look = [&] {
    for (Pod* pod : pods()) found = !pod->is_deleted() && (!program().elects || pod->leads()) ? pod : found;
    return found != nullptr;
  };
  eventually(program().name + " has a leader", look, 2min);
  return *found;
}

void Workload::replace(Pod& pod) {
  pod.remove();
  add_pod();
}

void Workload::replace_all() {
  for (Pod* pod : pods()) {
    if (!pod->is_deleted()) replace(*pod);
  }
}

void Workload::forget_back_off() {
  for (Pod* pod : pods()) pod->forget_back_off();
}

bool Workload::is_steady() {
  for (Pod* pod : pods()) {
    if (const auto failure = pod->failure(); !failure.empty()) throw std::runtime_error(failure);
    if (pod->is_deleted() ? pod->runs() : pod->uptime() < 15s) return false;
  }
  return !program().elects || leaders() == 1;
}

int Workload::restarts() {
  int sum = 0;
  for (const Pod* pod : pods()) sum += pod->restarts();
  return sum;
}

}  // namespace leasekeeper::field
