#include "bench/group.h"

#include <fmt/core.h>

#include <csignal>
#include <random>
#include <stdexcept>

#include "support/client_go.h"
#include "support/files.h"
#include "support/wall_clock.h"

namespace leasekeeper::bench {

using namespace support;

class Group::Candidate {
 public:
  virtual ~Candidate() = default;
  virtual void start() = 0;  // again, once it has been told to exit
  virtual void signal(int number) = 0;
  virtual std::optional<Time> took_over(const std::vector<Run>& runs) = 0;  // since its start
};

namespace {

class Scheduler final : public Group::Candidate {
 public:
  Scheduler(const Site& site, const std::string& name) : site_(site), candidate_(site, name) {}

  void start() override { candidate_.start(); }
  void signal(int number) override { candidate_.process().signal(number); }

  std::optional<Time> took_over(const std::vector<Run>&) override {
    return candidate_.has_led() ? std::optional(lease_time(site_, "acquireTime")) : std::nullopt;
  }

 private:
  const Site& site_;
  ClientGoCandidate candidate_;
};

class Keeper final : public Group::Candidate {
 public:
  Keeper(Site& site, const std::string& name, Form form, const std::string& binary)
      : sidecar_(form == Form::sidecar),
        replica_(site, name,
                 {.form = form, .command = idle_controller(site), .start = false, .binary = binary}) {
    site.api().write_kubeconfig(replica_.kubeconfig(), site.api().url(), site.token(), site.name_space());
    launch();
  }

  void start() override {
    replica_.outermost().wait();
    replica_.keeper().signal(SIGTERM);  // A native sidecar is told last.
    replica_.keeper().wait();
    launch();
  }

  void signal(int number) override {
    if (number == SIGKILL && sidecar_) replica_.keeper().signal(number);
    replica_.outermost().signal(number);
  }

  std::optional<Time> took_over(const std::vector<Run>& runs) override {
    if (runs.empty()) return std::nullopt;
    const Entry& start = runs.back().start;
    return start.replica == replica_.name() && start.time > started_ ? std::optional(start.time)
                                                                     : std::nullopt;
  }

 private:
  void launch() {
    started_ = now();
    replica_.start_keeper();
    if (sidecar_) replica_.start_container();
    eventually(replica_.name() + " is ready", [this] { return replica_.ready(); });
  }

  bool sidecar_;
  Replica replica_;
  Time started_;
};

}  // namespace

void sleep_between(Duration least, Duration most) {
  thread_local std::mt19937_64 random(std::random_device{}());
  sleep_for(Duration(std::uniform_int_distribution(least.count(), most.count())(random)));
}

Words idle_controller(Site& site) { return {built("tools/bench/idle-controller"), site.record().path()}; }

Time lease_time(const Site& site, const std::string& field) {
  const auto time = parse_time(site.lease()["spec"][field].text());
  if (!time) throw std::runtime_error("the Lease has no " + field);
  return since_boot(*time);
}

Group::Group(const Setting& setting, Elector elector, int size, Form form)
    : site_(setting.api, {.timings = timings}) {
  for (int i = 0; i < size; ++i) {
    const auto name = fmt::format("replica-{}", i);
    if (elector == Elector::client_go) {
      candidates_.push_back(std::make_unique<Scheduler>(site_, name));
    } else {
      candidates_.push_back(std::make_unique<Keeper>(site_, name, form, setting.binary));
    }
    if (i > 0) continue;
    eventually("the first leads",
               [&] { return candidates_[0]->took_over(site_.record().runs()).has_value(); });
  }
}

Group::~Group() = default;

Time Group::signal_leader(int signal) {
  last_leader_ = leader_;
  signalled_ = now();
  candidates_[leader_]->signal(signal);
  return signalled_;
}

Time Group::await_successor() {
  sleep_for(signalled_ + 250ms - now());  // Looking would take a core from the handover.
  Time time;
  eventually("another leads", [&] {
    const auto runs = site_.record().runs();
    for (leader_ = 0; leader_ < candidates_.size(); ++leader_) {
      if (leader_ == last_leader_) continue;
      if (const auto found = candidates_[leader_]->took_over(runs)) {
        time = *found;
        return true;
      }
    }
    return false;
  });
  return time;
}

void Group::restart_last_leader() { candidates_[last_leader_]->start(); }

void Group::replace_standby() {
  Candidate& standby = *candidates_.at(1 - leader_);
  standby.signal(SIGTERM);
  standby.start();
}

}  // namespace leasekeeper::bench
