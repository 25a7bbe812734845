// What a replica in proxy mode reports of the controller's Leases. Nothing here changes what it does.
#include "core/proxy/proxied_leases.h"

namespace leasekeeper {
namespace {

constexpr int most_announced = 20;  // Leases; /status has them all
constexpr int most_other_leases = 10;
constexpr Duration event_lifetime = 50min;  // The API server keeps one for an hour.

// For people, a standby's Lease is kept too if it would be once won.
bool counts_as_kept(const ProxiedLease& lease) {
  return lease.state() != ProxiedLease::State::watched && lease.evidence().is_election() &&
         lease.reason_to_keep() && (lease.obstacle().empty() || lease.state() == ProxiedLease::State::kept);
}

KeepingReason main_reason(const ProxiedLease& lease) {
  if (counts_as_kept(lease)) return *lease.reason_to_keep();
  if (const auto bar = lease.bar_to_keeping(); bar && lease.has_earned_keeping()) return *bar;
  if (!lease.obstacle().empty()) return KeepingReason::opaque_writes;
  return lease.reason_to_keep() ? KeepingReason::may_be_lock : KeepingReason::no_exit_seen;
}

// In words, with the details.
std::string reason(const ProxiedLease& lease, bool observes) {
  std::string why(describe(main_reason(lease)));
  if (counts_as_kept(lease)) return why;
  if (!lease.obstacle().empty()) return why + ": " + lease.obstacle();
  if (observes && lease.has_earned_keeping())
    why += "; it would be kept, because " + std::string(describe(*lease.reason_to_keep()));
  return why;
}

bool holds_by_itself(Time now, const ProxiedLease& lease) {
  const auto& evidence = lease.evidence();
  return evidence.holds() && (evidence.tenure()->duration == 0s ||
                              now < evidence.tenure()->renewed_at + evidence.tenure()->duration);
}

// As the controller last saw it, where the keeper does not follow the Lease.
std::string_view holder_of(Time now, const ProxiedLease& lease) {
  if (holds_by_itself(now, lease)) return lease.evidence().tenure()->holder;
  if (lease.candidate() != nullptr) return lease.candidate()->holder(now);
  const auto& record = lease.evidence().record();
  return record && (record->duration == 0s || now < lease.evidence().changed_at() + record->duration)
             ? std::string_view(record->holder)
             : "";
}

}  // namespace

const std::string& ProxiedLeases::identity() const {
  if (main() != nullptr && main()->evidence().tenure()) return main()->evidence().tenure()->holder;
  return main() != nullptr && main()->candidate() != nullptr ? main()->candidate()->election.identity()
                                                             : parts_.settings.identity;
}

// For the environment of a process that is started.
std::string_view ProxiedLeases::holder(Time now) const {
  return main() != nullptr && main()->candidate() != nullptr ? main()->candidate()->holder(now) : "";
}

Annotations ProxiedLeases::annotate(const Step& step, const ProxiedLease& lease,
                                    const std::optional<LeaseRecord>& base,
                                    std::optional<std::int32_t> term) const {
  auto annotations = report(step, base, term, lease.candidate()->election.identity());
  if (!term) return annotations;
  annotations[annotation::keeper] = std::to_string(*term) + ":" + parts_.settings.identity;
  if (lease.is_being_deleted()) annotations[annotation::deleting] = std::to_string(*term);
  if (const auto why = lease.reason_to_keep()) {
    annotations[annotation::keeping] = leasekeeper::name(*why);
    annotations[annotation::kept_because] = leasekeeper::describe(*why);
  }
  if (const auto& habit = lease.evidence().habit(); habit.needs_write())
    habit.annotate(annotations, step.calendar.format(step.now));
  int count = 0;
  for (const auto* other : leases_.totals().held_by_itself) {
    if (&other->lease == &lease) continue;
    if (++count > most_other_leases) break;
    auto& all = annotations[annotation::other_leases];
    all += (all.empty() ? "" : " ") + other->lease.name().text();
  }
  return annotations;
}

// Once the timings are known, and again when the reason changes. Where the controller leads it is an Event
// too. That is all that tells `status` of a watched Lease, so it is repeated before it expires.
void ProxiedLeases::announce(Step& step, Entry& entry) {
  const auto& lease = entry.lease;
  const auto& evidence = lease.evidence();
  if (parts_.settings.observe_only)
    entry.observer.advance(step, parts_.shim.report(), lease, parts_.pressure.calls().last_answer());
  if (!entry.announced && announced_ >= most_announced) return;
  const bool held = lease.state() == State::kept ||
                    (!counts_as_kept(lease) && evidence.holds() && evidence.tenure()->renewed);
  if (!held) entry.announce_again_at = long_ago;
  const bool is_known = held || evidence.record() || !lease.obstacle().empty();
  if (!is_known ||
      (entry.announced == main_reason(lease) && !(held && step.due_or_wake(entry.announce_again_at))))
    return;
  announced_ += entry.announced ? 0 : 1;
  entry.announced = main_reason(lease);
  if (held) entry.announce_again_at = lease.state() == State::kept ? never : step.now + event_lifetime;

  const auto& timings = lease.timings();
  std::string text = "the Lease " + lease.name().text();
  text += !counts_as_kept(lease) ? " is only watched" : held ? " is kept" : " will be kept once it is won";
  text += ", because " + reason(lease, parts_.settings.observe_only);
  if (counts_as_kept(lease)) {
    text += "; it lasts " + format_duration(timings.lease_duration) + ", is renewed every " +
            format_duration(timings.retry_period) + ", and the controller may run for " +
            format_duration(timings.renew_deadline) + " after a renewal";
  } else if (lease.evidence().duration() > 0s) {
    text +=
        "; it lasts " + format_duration(lease.evidence().duration()) + ", by the controller's own timings";
  }
  if (held && !counts_as_kept(lease)) text += "; its holder is " + std::string(holder_of(step.now, lease));
  using Kind = Decision::Kind;
  step.actions.emplace_back(Decision{!held                   ? Kind::following
                                     : counts_as_kept(lease) ? Kind::keeping
                                                             : Kind::watching,
                                     std::move(text),
                                     {},
                                     lease.name(),
                                     {{annotation::lease, lease.name().text()},
                                      {annotation::keeping, std::string(leasekeeper::name(*entry.announced))},
                                      {annotation::kept_because, reason(lease, parts_.settings.observe_only)},
                                      {annotation::reported_by, std::string(holder_of(step.now, lease))}}});
}

std::vector<LeaseStatus> ProxiedLeases::leases(Time now) const {
  std::vector<LeaseStatus> all;
  all.reserve(leases_.all().size());
  for (const auto& [name, entry] : leases_.all()) {
    const auto& lease = entry.lease;
    const bool has_term = lease.state() == State::kept;
    all.push_back(
        {name, counts_as_kept(lease), main_reason(lease), reason(lease, parts_.settings.observe_only),
         has_term || holds_by_itself(now, lease),
         has_term ? lease.candidate()->election.identity() : std::string(holder_of(now, lease)),
         counts_as_kept(lease) ? lease.timings() : Timings{lease.evidence().duration(), 0s, 0s, 0s}});
  }
  return all;
}

void ProxiedLeases::describe(Time now, Status& status) const {
  status.identity = identity();
  status.why_unprotected = why_unprotected();
  status.holds_reads = start_hold_.holds();
  if (status.holds_reads) status.why_not_ready = "the controller waits for the API server";
  status.has_election = !parts_.settings.lease.empty() || (main() != nullptr && main()->has_earned_keeping());
  if (main() == nullptr) return;
  status.lease = main()->name();
  const auto& evidence = main()->evidence();
  if (main()->candidate() != nullptr && !evidence.holds()) {
    main()->candidate()->describe(now, status);
    status.leader = term().has_value();
    status.leading = term() && now < permit_.bounds().until &&
                     !(main()->term() != nullptr && main()->term()->is_giving_away());
    return;
  }
  status.leader = status.leading = holds_by_itself(now, *main());
  status.holder = holder_of(now, *main());
  if (!evidence.record()) return;
  status.term = evidence.record()->term;
  status.lease_duration = evidence.record()->duration;
  if (!evidence.record()->holder.empty()) status.renewal_age = now - evidence.changed_at();
}

std::string ProxiedLeases::why_unprotected() const {
  if (around_.shim_is_missing) {
    return "no shim runs in the controller's container, so its election passes untouched; if restarting that "
           "container does not help, the keeper's log has the hook's error";
  }
  if (shim_search_.leader_may_remain()) {
    return "the leader's shim has gone and its container is not seen to be empty, so its writes are refused; "
           "delete the pod if that lasts";
  }
  if (called_at_ == long_ago && main() == nullptr) {
    return "the controller has not called the relay; give it the kubeconfig of --write-kubeconfig, or in a "
           "pod the "
           "relay's KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT";
  }
  if (main() == nullptr) return "the controller has not campaigned for a Lease";
  if (!counts_as_kept(*main()))
    return "the Lease " + main()->name().text() + " is only watched, because " +
           reason(*main(), parts_.settings.observe_only);
  return term() ? "" : main()->candidate()->calls.refusal().value_or("");
}

// A watched Lease is no problem, unless the owner has asked to have it kept and it cannot be.
void ProxiedLeases::add_problems(Time now, std::vector<Problem>& problems) const {
  const auto& settings = parts_.settings;
  if (main() != nullptr) main()->add_problems(now, problems);
  int asked = 0;
  for (const auto* entry : leases_.totals().troubled) {
    if (++asked > most_other_leases) break;
    entry->lease.add_problems(now, problems);
  }
  if (start_hold_.holds())
    problems.push_back({Problem::Reason::paused,
                        "the controller's first reads wait for the API server: " + start_hold_.error()});
  const bool is_overdue = now >= running_since_ + settings.checks.start_timeout;
  const bool is_asked_for =
      !settings.observe_only && (!settings.lease.empty() || settings.keeping == Keeping::every_election);
  const bool cannot_be_kept = main() != nullptr && !main()->obstacle().empty() && !counts_as_kept(*main());
  if (around_.shim_is_missing || shim_search_.leader_may_remain() ||
      (is_overdue && called_at_ == long_ago && main() == nullptr) || (is_asked_for && cannot_be_kept)) {
    problems.push_back({Problem::Reason::unprotected, why_unprotected()});
  } else if (is_overdue && is_asked_for && !settings.lease.empty() && main() != nullptr &&
             std::ranges::none_of(leases_.all(),
                                  [&](const auto& one) { return one.first.name == settings.lease; })) {
    problems.push_back(
        {Problem::Reason::unprotected,
         "the controller has not campaigned for " + settings.lease + ": see that --lease names its Lease"});
  }
}

}  // namespace leasekeeper
