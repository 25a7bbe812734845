// Who holds the Lease, and whether anything else elects on it.
#include <fmt/core.h>

#include <algorithm>

#include "cli/doctor/checks.h"
#include "cli/lease_facts.h"

namespace leasekeeper::cli::doctor {
namespace {

Diagnosis judge_rival(const LeaseRecord& lease, const Settings& settings) {
  const auto text = fmt::format("a rival election holds the Lease: {} is not a leasekeeper", lease.holder);
  if (settings.policy().has_relay) {
    return {Grade::warning, fmt::format("{} leads unprotected: it is not behind a leasekeeper", lease.holder),
            "none during a rollout; otherwise `whyUnprotected` in that pod's /status has the cause"};
  }
  if (settings.policy().needs_permit) {
    return {Grade::warning, text,
            "none during a migration, since the two exclude each other; otherwise turn off that program's "
            "election, or choose another --lease"};
  }
  return {Grade::fault, text,
          "an always-on keeper would take the Lease from the controller: choose another --lease, and give "
          "this one as --watch-lease"};
}

Diagnosis judge_expiry(const LeaseRecord& lease) {
  return {Grade::warning,
          fmt::format("the Lease has expired: {} last renewed it {} ago", lease.holder,
                      format_age(age_of(lease.renew_time).value_or(0s))),
          held_by_leasekeeper(lease)
              ? "see that replica's /status: if it cannot reach the API server, it carries on by itself once "
                "it can; if it leads, its clock and this one disagree"
              : "see whether that replica still runs; if it leads, its clock and this one disagree"};
}

std::string how_to_have_it_kept(std::optional<KeepingReason> reason) {
  if (reason == KeepingReason::observe_only) return "to have it kept, take --observe-only off";
  if (reason == KeepingReason::refused_flag)
    return "to have it kept, mend the setting that the pod's Misconfigured Event names";
  return "none is needed; if the controller exits when it loses the Lease, have it kept with "
         "--on-deadline pause, or the annotation leasekeeper.io/on-deadline: pause";
}

Diagnosis judge_watched(const NamedLease& lease) {
  return {Grade::ok,
          fmt::format("{} holds it by itself; it is only watched, because {}", lease.record.holder,
                      lease.watched_because),
          how_to_have_it_kept(lease.watched_for)};
}

Diagnosis judge_holder(const NamedLease& named, const Settings& settings) {
  const auto& lease = named.record;
  if (lease.holder.empty()) return {Grade::warning, "nobody holds the Lease", "start a replica"};
  if (looks_expired(lease)) return judge_expiry(lease);
  if (!named.watched_because.empty()) return judge_watched(named);
  if (!held_by_leasekeeper(lease)) return judge_rival(lease, settings);
  if (const auto mode = reported(lease, annotation::mode); mode != name(settings.guard.mode)) {
    return {Grade::fault,
            fmt::format("{} runs in {} mode, and these flags say {}", lease.holder, mode,
                        name(settings.guard.mode)),
            "give every replica the same --mode, and each controller its own --lease"};
  }
  return {.text = fmt::format("{} holds term {}", lease.holder, lease.term)};
}

Diagnosis judge_failures(const Failures& failures, const LeaseRecord& lease) {
  const bool replaced = !lease.holder.empty() && lease.holder != failures.identity;
  return {failures.count >= crash_loop_failures && !replaced ? Grade::fault : Grade::warning,
          fmt::format("in {}, {}", failures.identity, describe_failures(failures.count)),
          "read that controller's output, and roll back if it has just changed"};
}

// One for each way in which the API server has held the controller up of late.
void judge_interruptions(const LeaseRecord& lease, Diagnoses& diagnoses) {
  for (const std::string_view cause : {"away", "slow", "throttled", "refused"}) {
    auto all = interruptions_of(lease);
    std::erase_if(
        all, [&](const auto& one) { return one.cause != cause || age_of(one.time).value_or(24h) >= 24h; });
    if (all.empty()) continue;
    Duration total{};
    for (const auto& one : all) total += one.length;
    const auto spared = std::ranges::count_if(all, &Interruption::spared_restart);
    diagnoses.push_back(
        {Grade::warning,
         fmt::format("the controller was held up {} for {} in all, last {} ago: {}; restarts spared: {}",
                     all.size() == 1 ? "once" : fmt::format("{} times", all.size()), format_age(total),
                     format_age(age_of(all.back().time).value_or(0s)), all.back().describe_cause(), spared),
         cause == "throttled" || cause == "refused"
             ? remedy_for(cause == "refused" ? Outcome::denied : Outcome::throttled)
             : "none for the controller; look at the API server, and at the way to it, at that time"});
  }
}

Diagnoses check_lease(const Setup& setup, const LeaseReply& reply, const NamedLease* lease) {
  if (lease != nullptr) {
    auto findings = judge_lease(*lease, setup.options.settings);
    for (const auto& finding : judge_standbys(*lease)) findings.push_back(finding);
    return findings;
  }
  if (reply.outcome != Outcome::not_found) return {{Grade::fault, reply.error, remedy_for(reply.outcome)}};
  return {
      {Grade::warning,
       fmt::format("there is no Lease \"{}\" in namespace \"{}\" yet", setup.options.settings.lease,
                   setup.session.namespace_name()),
       "none for a new controller; one that has run before has a Lease, which `leasekeeper status` lists"}};
}

// The spellings of client-go's components, kubebuilder and Flux.
bool turns_election_on(std::string_view word) {
  word.remove_prefix(std::min(word.find_first_not_of('-'), word.size()));
  if (word.ends_with("=true")) word = word.substr(0, word.rfind('='));
  return word == "leader-elect" || word == "enable-leader-election";
}

}  // namespace

Diagnosis judge_finding(const FindingNote& note) {
  return {Grade::warning, describe(note),
          "none if a restart has helped; that pod's /status says if it still stands"};
}

Diagnoses judge_lease(const NamedLease& named, const Settings& settings) {
  const auto& lease = named.record;
  Diagnoses findings;
  const auto failures = recent_failures(lease);
  if (failures.count > 0) findings.push_back(judge_failures(failures, lease));
  if (const auto note = recent_finding(lease.annotations)) findings.push_back(judge_finding(*note));
  judge_interruptions(lease, findings);
  // A free Lease is what a replica that has given up leaves behind, and starting another would not help.
  if (failures.count == 0 || !lease.holder.empty()) findings.push_back(judge_holder(named, settings));
  if (blocks_standbys(lease, settings.timings)) {
    // Once it has expired, only a replica that starts now has to wait.
    findings.push_back({looks_expired(lease) ? Grade::warning : Grade::fault, describe_long_lease(lease),
                        long_lease_remedy(settings.lease, settings.timings)});
  }
  if (const auto others = reported(lease, annotation::other_leases); !others.empty()) {
    findings.push_back({Grade::ok, "the controller also holds Leases that are only watched: " + others,
                        "none is needed; --on-deadline pause has every election kept"});
  }
  const auto controller = looks_expired(lease) ? "" : reported(lease, annotation::controller);
  const auto pressure = looks_expired(lease) ? "" : reported(lease, annotation::pressure);
  if (const auto end = paused_until(lease); !end.empty()) {
    findings.push_back({Grade::warning, "a pause was requested until " + end, "leasekeeper resume"});
  } else if (!controller.empty() && controller != "running") {
    findings.push_back({Grade::warning, "the holder's controller is " + controller,
                        "the Events in `leasekeeper status --lease`, and the holder's log, say why"});
  }
  if (!pressure.empty() && pressure != "healthy") {
    findings.push_back({Grade::warning, "the holder finds the API server " + pressure,
                        remedy_for(pressure == "throttled" ? Outcome::throttled : Outcome::failed)});
  }
  return findings;
}

Diagnoses check_election(const Setup& setup, const LeaseReply& reply, const NamedLease* lease) {
  const auto& options = setup.options;
  auto findings = check_lease(setup, reply, lease);

  const auto flag = std::find_if(options.command.begin(), options.command.end(), turns_election_on);
  if (options.settings.policy().only_leader_runs && flag != options.command.end()) {
    findings.push_back(
        {Grade::fault,
         fmt::format("{} starts a rival election inside the controller, which would wait for ever "
                     "for its own keeper's Lease",
                     *flag),
         fmt::format("write {}=false", flag->substr(0, flag->find('=')))});
  }
  if (const auto& [elsewhere, name] = options.watch_lease;
      !name.empty() && setup.session.read_lease(name, elsewhere).outcome == Outcome::not_found) {
    findings.push_back({Grade::warning, fmt::format("the Lease \"{}\" of --watch-lease does not exist", name),
                        "none if the controller has yet to create it; otherwise correct the name"});
  }
  return findings;
}

}  // namespace leasekeeper::cli::doctor
