#include "core/findings/findings.h"

#include <array>
#include <utility>

#include "core/leadership.h"
#include "core/reporting/finding_note.h"

namespace leasekeeper {

// Each has a file in detectors/.
using MakeDetector = DetectorPointer(Observations& seen);
MakeDetector detect_silent_elector, detect_failing_probe, detect_matched_line, detect_unrenewed_lease,
    detect_stale_token, detect_stopped_campaigning, detect_missing_component, detect_dead_informer,
    detect_unread_watch, detect_hung_workers, detect_long_outage, detect_gone_revision, detect_granted_api,
    detect_added_kind;

namespace {

struct Row {
  std::string_view kind;
  MakeDetector* make;
  bool is_default;                 // in proxy mode, unless --stuck-after is 0
  bool (*is_on)(const Settings&);  // besides
};

bool always(const Settings& /*settings*/) { return true; }

// Of two findings that are equally certain, the first counts: it may explain the other.
constexpr std::array table{
    Row{"elector-silent", detect_silent_elector, false, always},
    Row{"probe-fails", detect_failing_probe, false, always},
    Row{"log-matches", detect_matched_line, false, always},
    Row{"lease-unrenewed", detect_unrenewed_lease, false,
        [](const Settings& given) { return given.checks.own_lease; }},
    Row{"stale-token", detect_stale_token, true},
    Row{"stopped-campaigning", detect_stopped_campaigning, true},
    Row{"component-missing", detect_missing_component, true},
    Row{"revision-gone", detect_gone_revision, true},
    Row{"informer-died", detect_dead_informer, true},
    Row{"watch-unread", detect_unread_watch, true},
    Row{"workers-hang", detect_hung_workers, true,
        [](const Settings& given) { return given.checks.metrics; }},
    Row{"api-granted", detect_granted_api, true},
    Row{"kind-added", detect_added_kind, true},
    Row{"long-outage", detect_long_outage, false,
        [](const Settings& given) { return given.policy().rolling_restarts; }},
};

}  // namespace

std::vector<std::string_view> default_findings() {
  std::vector<std::string_view> kinds;
  for (const auto& row : table) {
    if (row.is_default) kinds.push_back(row.kind);
  }
  return kinds;
}

Findings::Process::Process(Context& context) : seen{context} {
  const auto& settings = context.settings;
  const bool wants_defaults = settings.policy().has_relay && settings.stuck_after > 0s;
  for (const auto& row : table) {
    if ((row.is_default && wants_defaults) || (row.is_on != nullptr && row.is_on(settings)))
      detectors.emplace_back(row.kind, row.make(seen));
  }
}

Findings::Findings(const Settings& settings, Pressure& pressure, const ShimLink& shim, const Turn& turn)
    : context_{settings, pressure, shim, turn} {}

void Findings::on(Step& step, const Event& event) {
  auto& [seen, detectors] = *process_;
  seen.campaigns.on(step.now, event);
  if (const auto* result = std::get_if<ProbeResult>(&event)) {
    seen.probes.on_result(step.now, *result);
    seen.metrics.on_result(step, *result);
  }
  if (const auto* notes = std::get_if<RelayNotes>(&event)) {
    for (const auto& note : notes->watches) {
      // The relay sends them in batches, so some may be of a process that has gone.
      const auto* collection =
          note.at > context_.last_process_ended ? seen.collections.on_note(note) : nullptr;
      if (collection == nullptr) continue;
      for (const auto& [kind, detector] : detectors) detector->on_note(step, note, *collection);
    }
    for (const auto& note : notes->watches) {
      if (note.at <= context_.last_process_ended) continue;
      for (const auto& [kind, detector] : detectors) detector->on_any_note(step, note);
    }
  }
  for (const auto& [kind, detector] : detectors) detector->on(step, event);
}

void Findings::observe(Step& step, bool sheds_load) {
  // In the hook form a process makes its first calls before its shim reports, so only an end starts afresh.
  const auto& report = context_.shim.report();
  if (const auto last = std::exchange(number_, report.alive() ? report.process : 0);
      last != 0 && last != number_) {
    context_.last_process_ended = step.now;
    process_ = std::make_unique<Process>(context_);
    finding_.reset();
  }
  context_.stopwatch.advance(step.now, report, sheds_load);
  process_->seen.probes.advance(step);
  process_->seen.metrics.advance(step, process_->seen.probes.awaits_startup());
}

void Findings::advance(Step& step, const Leadership& leadership) {
  leadership.for_each_lease([&](const LeaseName& lease, const LeaseEvidence& evidence, bool is_kept) {
    process_->seen.campaigns.observe(step.now, lease, evidence, is_kept);
  });
  if (number_ == 0) return;

  std::optional<Finding> best;
  for (const auto& [kind, detector] : process_->detectors) {
    auto finding = detector->advance(step);
    if (!finding || (best && best->certainty <= finding->certainty)) continue;
    best = std::move(finding);
    best->kind = kind;
  }
  if (context_.shim.report().state != ControllerState::stopping) announce(step, std::move(best));
}

void Findings::announce(Step& step, std::optional<Finding> finding) {
  if (finding && finding_ && finding->kind == finding_->kind && finding->certainty == finding_->certainty) {
    finding_->urgency = finding->urgency;
    return;
  }
  finding_ = std::move(finding);
  if (!finding_ || finding_->reason != StartReason::stuck) return;
  Decision decision{Decision::Kind::stuck, finding_->evidence,
                    finding_->urgency == Urgency::in_turn ? finding_->kind : ""};
  if (finding_->certainty == Certainty::suspicion) {
    decision.kind = Decision::Kind::suspected;
    decision.reason +=
        "; a healthy program can look the same, so only one with a kept Lease is restarted for it, "
        "once; `kubectl delete pod` restarts any other";
  }
  FindingNote::of(*finding_, step, context_.settings).write(decision.facts);
  step.actions.emplace_back(std::move(decision));
}

Time Findings::healthy_run_at() const {
  const bool is_stuck =
      finding_ && finding_->urgency != Urgency::in_turn && finding_->reason == StartReason::stuck;
  if (!context_.stopwatch.is_running() || is_stuck) return never;
  Time time = context_.stopwatch.since() + 4 * context_.settings.timings.lease_duration;
  for (const auto& [kind, detector] : process_->detectors) time = std::max(time, detector->cleared_at());
  return time;
}

}  // namespace leasekeeper
