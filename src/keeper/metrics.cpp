#include "keeper/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <array>
#include <cmath>

#include "base/version.h"
#include "core/findings/findings.h"

namespace leasekeeper::keeper {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Histogram;
using prometheus::Labels;

constexpr std::array restart_reasons{"crashed", "stuck", "outage", "requested"};

Family<Counter>& counter(prometheus::Registry& registry, const std::string& name, const std::string& help) {
  return prometheus::BuildCounter().Name(name).Help(help).Register(registry);
}

// Gauges are read off the status at each scrape, so they get a registry for just that long.
std::vector<prometheus::MetricFamily> collect_status(const Status& status, const std::string& lease) {
  prometheus::Registry registry;
  const auto set = [&](const std::string& name, const std::string& help, double value,
                       const Labels& labels = {}) {
    prometheus::BuildGauge().Name(name).Help(help).Register(registry).Add(labels).Set(value);
  };
  set("leasekeeper_build_info", "The version, as a label.", 1, {{"version", std::string(version())}});
  set("leasekeeper_leader", "1 while this replica holds the Lease and its deadline has not passed.",
      status.leading);
  set("leader_election_master_status", "As client-go's: 1 for the leader.", status.leading,
      {{"name", lease}});
  set("leasekeeper_term", "The Lease's transition count.", status.term);
  set("leasekeeper_lease_duration_seconds", "The duration in the Lease.", to_seconds(status.lease_duration));
  set("leasekeeper_last_renewal_age_seconds", "Since the last renewal that this replica knows of.",
      status.renewal_age ? to_seconds(*status.renewal_age) : NAN);
  set("leasekeeper_restarts_in_a_row", "Failures since the last healthy run or yield.",
      status.restarts_in_a_row);

  using Level = PressureLevel;
  for (const auto level : {Level::healthy, Level::slow, Level::throttled, Level::unreachable}) {
    set("leasekeeper_pressure", "1 for the API server's present level.", level == status.pressure,
        {{"level", std::string(name(level))}});
  }
  using State = ControllerState;
  for (const auto state :
       {State::absent, State::stopped, State::starting, State::running, State::paused, State::stopping}) {
    set("leasekeeper_controller_state", "1 for the controller's present state.", state == status.state,
        {{"state", std::string(name(state))}});
  }
  using Reason = Problem::Reason;
  for (const auto reason : {Reason::long_wait, Reason::lease_refused, Reason::crash_loop, Reason::unprotected,
                            Reason::lease_shared, Reason::stuck}) {
    const bool present = std::any_of(status.problems.begin(), status.problems.end(),
                                     [&](const Problem& problem) { return problem.reason == reason; });
    set("leasekeeper_problem", "1 while something lasts that a person has to fix.", present,
        {{"reason", std::string(name(reason))}});
  }
  return registry.Collect();
}

}  // namespace

struct Metrics::Families {
  prometheus::Registry registry;
  Family<Counter>& pauses = counter(registry, "leasekeeper_pauses_total", "Pauses of the controller.");
  Family<Counter>& restarts =
      counter(registry, "leasekeeper_restarts_total", "Starts other than on election.");
  Family<Counter>& verdicts =
      counter(registry, "leasekeeper_verdicts_total", "Times that the controller was found up but useless.");
  Family<Counter>& suspicions =
      counter(registry, "leasekeeper_suspicions_total", "Findings that a healthy controller can show too.");
  Family<Counter>& interruptions =
      counter(registry, "leasekeeper_interruptions_total",
              "Pauses, brakes, held starts, relists and restarts that are over.");
  Family<Counter>& interrupted =
      counter(registry, "leasekeeper_interrupted_seconds_total", "How long they lasted.");
  Counter& spared_restarts =
      counter(registry, "leasekeeper_spared_restarts_total",
              "Pauses in which the controller would certainly have exited with no keeper.")
          .Add({});
  Family<Counter>& throttled =
      counter(registry, "leasekeeper_api_throttled_total", "Requests answered with 429.");
  Counter& errors =
      counter(registry, "leasekeeper_api_errors_total", "Lease calls and probes that failed.").Add({});
  Counter& yields = counter(registry, "leasekeeper_yields_total", "Times that the restarts ran out.").Add({});
  Counter& keeper_restarts = counter(registry, "leasekeeper_keeper_restarts_total",
                                     "Keepers that were replaced inside their container.")
                                 .Add({});
  Family<Histogram>& latency = prometheus::BuildHistogram()
                                   .Name("leasekeeper_api_request_duration_seconds")
                                   .Help("Lease calls and probes.")
                                   .Register(registry);
  Family<Counter>& relayed =
      counter(registry, "leasekeeper_proxy_requests_total", "The controller's requests.");
  Family<Counter>& refused_writes =
      counter(registry, "leasekeeper_proxy_refused_writes_total", "Writes that came with no permit.");
  Family<Counter>& ended_watches =
      counter(registry, "leasekeeper_proxy_ended_watches_total",
              "Watches whose connection was lost or dead, or that were not read.");
  Family<prometheus::Gauge>& watches =
      prometheus::BuildGauge().Name("leasekeeper_proxy_watches").Help("Open watches.").Register(registry);

  void count(const Interruption& ended, int times) {
    const Labels labels{{"kind", ended.kind},
                        {"cause", ended.cause},
                        {"outcome", ended.outcome},
                        {"priority_level", ended.priority_level}};
    interruptions.Add(labels).Increment(times);
    interrupted.Add(labels).Increment(to_seconds(ended.length));
    spared_restarts.Increment(ended.spared_restart ? times : 0);
  }

  Histogram& latency_of(std::string_view call) {
    return latency.Add(
        {{"call", std::string(call)}},
        Histogram::BucketBoundaries{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30});
  }
};

// Every series starts at zero, so that increase() sees its first step.
Metrics::Metrics() : families_(std::make_unique<Families>()) {
  for (const char* reason : {"deadline", "pressure", "requested"})
    families_->pauses.Add({{"reason", reason}});
  for (const char* reason : restart_reasons) families_->restarts.Add({{"reason", reason}});
  for (const auto kind : default_findings()) {
    families_->verdicts.Add({{"verdict", std::string(kind)}});
    families_->suspicions.Add({{"finding", std::string(kind)}});
  }
  for (const char* cause : {"away", "slow"})
    families_->count({.kind = "pause", .cause = cause, .outcome = "resumed"}, 0);
  families_->count({.kind = "hold", .cause = "away", .outcome = "released"}, 0);
  families_->count({.kind = "relist", .cause = "restore", .outcome = "relisted"}, 0);
  for (const char* source : {"keeper", "controller"}) families_->throttled.Add({{"source", source}});
  for (const char* call : {"read", "write", "probe"}) families_->latency_of(call);
}

Metrics::~Metrics() = default;

void Metrics::count_keeper_restarts(int count) { families_->keeper_restarts.Increment(count); }

void Metrics::count(const Decision& decision) {
  if (decision.interruption) families_->count(*decision.interruption, 1);
  if (decision.cause.empty() || decision.cause == name(StartReason::elected)) return;
  const Labels reason{{"reason", std::string(decision.cause)}};
  if (decision.kind == Decision::Kind::paused) families_->pauses.Add(reason).Increment();
  if (decision.kind == Decision::Kind::started) families_->restarts.Add(reason).Increment();
  if (decision.kind == Decision::Kind::stuck)
    families_->verdicts.Add({{"verdict", std::string(decision.cause)}}).Increment();
  if (decision.kind == Decision::Kind::suspected)
    families_->suspicions.Add({{"finding", std::string(decision.cause)}}).Increment();
  if (decision.kind == Decision::Kind::yielded) families_->yields.Increment();
}

void Metrics::count_call(std::string_view call, Duration latency, Outcome outcome) {
  if (outcome != Outcome::unreachable) families_->latency_of(call).Observe(to_seconds(latency));
  if (outcome == Outcome::throttled) families_->throttled.Add({{"source", "keeper"}}).Increment();
  if (is_refusal(outcome) || is_silence(outcome)) {
    families_->errors.Increment();
  }
}

void Metrics::count(const relay::Counts& counts) {
  const auto raise_to = [](Counter& counter, std::uint64_t total) {
    counter.Increment(static_cast<double>(total) - counter.Value());
  };
  for (const auto& [key, total] : counts.requests) {
    raise_to(families_->relayed.Add({{"verb", std::string(key.first)}, {"code", std::to_string(key.second)}}),
             total);
  }
  raise_to(families_->refused_writes.Add({}), counts.refused_writes);
  raise_to(families_->ended_watches.Add({}), counts.ended_watches);
  families_->watches.Add({}).Set(counts.watches);
}

int Metrics::restarts() const {
  double total = 0;
  for (const char* reason : restart_reasons) total += families_->restarts.Add({{"reason", reason}}).Value();
  return static_cast<int>(total);
}

std::string Metrics::text(const Status& status, const std::string& namespace_name, const std::string& lease) {
  auto& seen_by_controller = families_->throttled.Add({{"source", "controller"}});
  seen_by_controller.Increment(status.controller_throttled - seen_by_controller.Value());

  auto all = collect_status(status, lease);
  for (auto& family : families_->registry.Collect()) all.push_back(std::move(family));
  // Added here because an always-on keeper may learn its namespace late, from a kubeconfig that it waited
  // for.
  const prometheus::ClientMetric::Label label{"lease",
                                              status.has_election ? namespace_name + "/" + lease : "none"};
  for (auto& family : all) {
    if (!family.name.starts_with("leasekeeper_")) continue;
    for (auto& metric : family.metric) metric.label.insert(metric.label.begin(), label);
  }
  return prometheus::TextSerializer().Serialize(all);
}

}  // namespace leasekeeper::keeper
