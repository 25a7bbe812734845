// What a struggling API server costs the controller.
#include <fmt/core.h>

#include <stdexcept>

#include "bench/group.h"
#include "support/client_go.h"
#include "support/faults.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

// Long enough for a standby that is going to take over to have done so.
constexpr Duration aftermath = timings.lease_duration + 3 * timings.retry_period;

class Resume final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::busy, "client-go in an outage",
             [this](const Setting& setting) { cut_off_client_go(setting); }},
            {Stage::calm, "resumes after refusals", [this](const Setting& setting) { refuse(setting); }, 5},
            {Stage::calm, "resumes after silence", [this](const Setting& setting) { drop(setting); }, 5}};
  }

  void report(Report& report) const override {
    const auto row = [&](const std::string& measure, const Samples& samples) {
      report.rows.push_back({measure, client_go_exited_ ? "exits" : "carries on", samples.text("ms")});
    };
    row("API server back to the paused controller running, after refused connections", after_refusals_);
    row("The same after silence, with every open connection lost", after_silence_);
    report.rows.push_back(
        {"Connections a second that a paused holder tries while refused", "", knocks_.text()});
    report.rows.push_back({"Requests in the retry period after the API server is back", "", burst_.text()});
  }

 private:
  static constexpr int repeats = 4;

  void cut_off_client_go(const Setting& setting) {
    const Site site(setting.api, {.timings = timings});
    ClientGoCandidate candidate(site, "a");
    eventually("client-go leads", [&] { return candidate.has_led(); });
    candidate.proxy().refuse();
    client_go_exited_ = within(timings.lease_duration, [&] { return !candidate.process().running(); });
  }

  static void await_pause(const Replica& replica) {
    sleep_for(timings.renew_deadline - timings.retry_period);
    // The last outage has stretched the Lease if it cut off the reply to a write that committed.
    eventually(
        "the controller is paused", [&] { return replica.state() == "paused"; }, 4 * timings.lease_duration);
  }

  // Returns the time at which the API server was back.
  static Time heal(Replica& replica, Samples& samples) {
    const Time healed = now();
    replica.proxy().heal();
    sleep_for(timings.retry_period + 250ms);
    const auto last_event = [&] { return replica.runs().at(0).events.back(); };
    eventually("the same controller carries on", [&] { return last_event().time > healed; });
    if (last_event().event != "SIGCONT") throw std::runtime_error("the controller was not resumed");
    samples.add(last_event().time - healed);
    return healed;
  }

  void refuse(const Setting& setting) {
    Site site(setting.api, {.timings = timings});
    Replica replica(site, "a", {.orders = {"tick=1s"}, .binary = setting.binary});
    replica.await_run(1);
    for (int i = 0; i < repeats; ++i) {
      replica.proxy().refuse();
      await_pause(replica);
      const auto failures = [&] { return replica.metric("leasekeeper_api_errors_total"); };
      const Time since = now();
      const double before = failures();
      sleep_between(timings.retry_period, 2 * timings.retry_period);
      knocks_.add((failures() - before) / to_seconds(now() - since));
      const Time healed = heal(replica, after_refusals_);
      burst_.add(setting.audit.between(site, healed, healed + timings.retry_period).requests);
    }
  }

  void drop(const Setting& setting) {
    Site site(setting.api, {.timings = timings});
    Replica replica(site, "a", {.orders = {"tick=1s"}, .binary = setting.binary});
    replica.await_run(1);
    for (int i = 0; i < repeats; ++i) {
      replica.proxy().stall();
      await_pause(replica);
      sleep_between(timings.retry_period, 2 * timings.retry_period);
      replica.proxy().silence_open_connections();
      heal(replica, after_silence_);
    }
  }

  bool client_go_exited_ = false;
  Samples after_refusals_;
  Samples after_silence_;
  Samples knocks_;
  Samples burst_;
};

class Faults final : public Part {
 public:
  std::vector<Job> jobs() override {
    std::vector<Job> jobs;
    for (std::size_t i = 0; i < outcomes_.size(); ++i) {
      const Fault& fault = api_faults()[i];
      Outcome& outcome = outcomes_[i];
      jobs.push_back({Stage::busy, "client-go: " + fault.name,
                      [&](const Setting& setting) { try_client_go(setting, fault, outcome); }});
      jobs.push_back({Stage::busy, "leasekeeper: " + fault.name,
                      [&](const Setting& setting) { try_leasekeeper(setting, fault, outcome); }});
    }
    return jobs;
  }

  void report(Report& report) const override {
    int theirs = 0;
    int ours = 0;
    report.tables +=
        "\n| Fault, on both replicas | client-go | leasekeeper | Pauses |\n| --- | --- | --- | --- |\n";
    for (std::size_t i = 0; i < outcomes_.size(); ++i) {
      const auto& [client_go_survived, survived, pauses] = outcomes_[i];
      theirs += client_go_survived;
      ours += survived;
      report.tables +=
          fmt::format("| {} | {} | {} | {} of {} allowed |\n", api_faults()[i].name,
                      client_go_survived ? "survives" : "exits", survived ? "survives" : "**fails**", pauses,
                      api_faults()[i].pauses_allowed);
    }
    const int all = static_cast<int>(outcomes_.size());
    report.rows.push_back({"Faults survived with no restart and no change of leader",
                           fmt::format("{} of {}", theirs, all), fmt::format("{} of {}", ours, all)});
  }

 private:
  struct Outcome {
    bool client_go_survived = false;
    bool survived = false;
    int pauses = 0;
  };

  // Whether the same holder still renews the Lease afterwards.
  static bool keeps_lease(const Site& site, const Fault& fault, const Proxies& proxies) {
    site.await_renewals(2);
    sleep_between(0s, timings.retry_period);
    const auto before = std::pair(site.holder(), site.term());
    fault.inflict(site, proxies);
    sleep_for(aftermath);
    return std::pair(site.holder(), site.term()) == before &&
           now() - lease_time(site, "renewTime") < timings.renew_deadline;
  }

  static void try_client_go(const Setting& setting, const Fault& fault, Outcome& outcome) {
    const Site site(setting.api, {.timings = timings});
    ClientGoCandidate a(site, "a");
    eventually("client-go leads", [&] { return a.has_led(); });
    ClientGoCandidate b(site, "b");
    outcome.client_go_survived = keeps_lease(site, fault, {&b.proxy(), &a.proxy()}) && a.process().running();
  }

  static void try_leasekeeper(const Setting& setting, const Fault& fault, Outcome& outcome) {
    Site site(setting.api, {.timings = timings});
    const ReplicaOptions options{.orders = {"tick=1s"}, .binary = setting.binary};
    Replica a(site, "a", options);
    a.await_run(1);
    Replica b(site, "b", options);
    const bool kept = keeps_lease(site, fault, {&b.proxy(), &a.proxy()});
    const auto runs = site.record().runs();
    outcome.survived = kept && runs.size() == 1 && now() - runs[0].last < timings.retry_period;
    outcome.pauses = runs[0].count("SIGCONT");
  }

  std::vector<Outcome> outcomes_{api_faults().size()};
};

}  // namespace

std::unique_ptr<Part> resume() { return std::make_unique<Resume>(); }
std::unique_ptr<Part> faults() { return std::make_unique<Faults>(); }

}  // namespace leasekeeper::bench
