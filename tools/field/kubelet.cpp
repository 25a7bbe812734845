#include "field/kubelet.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <future>

#include "field/manifest.h"
#include "support/files.h"

namespace leasekeeper::field {
namespace {

constexpr auto stall = "Kubelet: API server stopped, 90 s";
constexpr Duration patience_for_job = 5min;

// A program's Deployment.
class Deployed final : public Replicas {
 public:
  Deployed(const Api& api, const Program& program) : stage(api, program), job(program.job(stage)) {
    stage.replicas = this;
  }

  ~Deployed() override { job.reset(); }  // Its servers may ask for the pods.

  // Returns once its pods are all new, and run.
  void deploy(bool labelled) {
    const auto file =
        write_file(stage.site().directory() + "/deployment.json", deployment_of(stage, labelled));
    stage.run({"kubectl", "delete", "--ignore-not-found", "--cascade=foreground", "--filename=" + file});
    stage.run({"kubectl", "create", "--filename=" + file});
    eventually(
        stage.program().name + "'s pods run", [this] { return look(), addresses().size() == 2; }, 3min);
    for (const auto& pod : pods()) {
      if (contains(pod["spec"]["containers"].dump(), "--hook") != labelled)
        throw std::runtime_error("the label and the hook form do not go together: " + pod.dump());
    }
  }

  // Notes the pods' addresses, for when the API server is away.
  void look() {
    Words found;
    for (const auto& pod : pods()) {
      const auto containers = pod["status"]["containerStatuses"].items();
      if (!containers.empty() && containers[0]["state"]["running"])
        found.push_back(pod["status"]["podIP"].text());
    }
    const std::lock_guard lock(mutex_);
    addresses_ = found;
  }

  Words addresses() override {
    const std::lock_guard lock(mutex_);
    return addresses_;
  }

  bool logged(const std::string& text) override {
    return contains(stage.run({"kubectl", "logs", "--tail=-1", "--selector=app=" + stage.program().name}),
                    text);
  }

  bool serves() {
    return std::ranges::any_of(
        addresses(), [this](const auto& host) { return answers(host, stage.program().serves, 1s); });
  }

  // Of its Lease, if nothing renews that again after the renewal that this waits for.
  Time await_expiry() {
    const auto spec = [this] {
      return stage.site().api().get(stage.site().leases_path())["items"].items().at(0)["spec"];
    };
    const auto before = spec()["renewTime"].text();
    eventually("its Lease is renewed", [&] { return spec()["renewTime"].text() != before; });
    return now() + spec()["leaseDurationSeconds"].integer().value_or(0) * 1s;
  }

  int restarts() {
    std::int64_t sum = 0;
    for (const auto& pod : pods()) {
      for (const char* list : {"containerStatuses", "initContainerStatuses"}) {
        for (const auto& container : pod["status"][list].items())
          sum += container["restartCount"].integer().value_or(0);
      }
    }
    return static_cast<int>(sum);
  }

  Stage stage;
  std::unique_ptr<Job> job;
  std::atomic<Duration> unserved{};
  std::atomic<Duration> overrun{};

 private:
  std::vector<Json> pods() { return stage.site().api().get(stage.site().path("pods"))["items"].items(); }

  std::mutex mutex_;
  Words addresses_;
};

void each(std::list<Deployed>& all, const std::function<void(Deployed&)>& work) {
  std::vector<std::future<void>> running;
  running.reserve(all.size());
  for (auto& one : all) running.push_back(std::async(std::launch::async, work, std::ref(one)));
  for (auto& one : running) one.get();
}

std::optional<Duration> do_round(Deployed& one, int round, Time since) {
  insist([&] { one.job->change(round); });
  return time_job(*one.job, round, since, patience_for_job);
}

void run_side(const Api& api, std::list<Deployed>& all, bool labelled, const Recorder& record) {
  const int round = labelled ? 3 : 1;
  each(all, [&](Deployed& one) {
    one.deploy(labelled);
    if (!do_round(one, round, now()))
      throw std::runtime_error(one.stage.program().name + " does not do its job, with no fault");
  });

  std::vector<std::jthread> checks, overrun_checks;
  for (auto& one : all) {
    one.unserved = one.overrun = 0s;
    if (one.stage.program().serves.port == 0) continue;
    checks.push_back(time_while(one.unserved, 1s, [&one] { return !one.serves(); }));
    if (!one.stage.program().only_leader_serves) continue;
    overrun_checks.push_back(time_while(
        one.overrun, 1s, [&one, expiry = one.await_expiry()] { return now() > expiry && one.serves(); }));
  }
  const pid_t api_server = std::stoi(contents(api.directory() + "/kube-apiserver.pid"));
  ::kill(api_server, SIGSTOP);
  sleep_for(90s);
  overrun_checks.clear();
  ::kill(api_server, SIGCONT);
  const Time end = now();

  each(all, [&](Deployed& one) {
    Result result{.program = one.stage.program().name,
                  .fault = stall,
                  .has_keeper = labelled,
                  .allows_restarts = false,
                  .noise = one.stage.program().noise};
    if (const auto recovery = do_round(one, round + 1, end)) result.recovery = to_seconds(*recovery);
    // The kubelet reports a restart some seconds late.
    sleep_for(end + 45s - now());
    result.restarts = one.restarts();
    if (one.stage.program().serves.port != 0) result.unserved = to_seconds(one.unserved);
    result.overrun = to_seconds(one.overrun);
    result.breach = one.job->breach();
    record(result);
  });
}

void install_label(const Stage& stage, const Api& api) {
  stage.run({"helm", "install", "leasekeeper", "charts/leasekeeper", "--namespace=default",
             "--set=injector.enabled=true"});
  eventually("the label is in force", [&] {
    return contains(api.create("/api/v1/namespaces/default/pods?dryRun=All", R"({
        "metadata":{"name":"p","labels":{"leasekeeper.io/inject":"true"}},
        "spec":{"containers":[{"name":"c","image":"c"}]}})")
                        .dump(),
                    "--hook");
  });
}

}  // namespace

Words kubelet_faults() { return {stall}; }

void run_on_kubelet(const Api& api, const Programs& programs, const Recorder& record) {
  std::list<Deployed> all;
  for (const Program* program : programs) all.emplace_back(api, *program);
  install_label(all.front().stage, api);
  for (const bool labelled : {false, true}) run_side(api, all, labelled, record);
}

}  // namespace leasekeeper::field
