#include "core/findings/campaigns.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr std::size_t most_campaigns = 1024;

void resign(Campaign& campaign) {
  campaign.won_at = never;
  campaign.renews_every = 0s;
  campaign.stumbled = campaign.failing = false;
}

}  // namespace

void Campaigns::observe(Time now, const LeaseName& lease, const LeaseEvidence& evidence, bool is_kept) {
  if (evidence.called_at() <= context_.last_process_ended || evidence.duration() == 0s) return;
  auto found = all_.find(lease);
  if (found == all_.end()) {
    // An elector campaigns from the start. A lock is taken when there is a job to do.
    const auto& report = context_.shim.report();
    const bool from_the_start =
        !report.alive() || now < report.started_at + context_.settings.checks.start_timeout;
    if (all_.size() >= most_campaigns || !(from_the_start || evidence.is_election())) return;
    found = all_.try_emplace(lease).first;
  }

  auto& campaign = found->second;
  auto& shared = context_.shared_lease;
  if ((is_kept || evidence.record()) && !std::exchange(campaign.is_known, true) &&
      !is_heartbeat(lease, evidence) && (shared.name.empty() || lease < shared))
    shared = lease;
  campaign.duration = std::min(evidence.duration(), longest_proxied_duration);
  if (std::exchange(campaign.asked_at, evidence.called_at()) != evidence.called_at())
    campaign.called = context_.stopwatch.mark(now);
  is_kept ? resign(campaign)
          : observe_term(now, campaign, evidence);  // Whoever loses a kept Lease is killed.
  campaign.failing ? void(failing_.emplace(lease, &campaign)) : void(failing_.erase(lease));
}

// An elector that gives up and wins again before the Lease expires leaves only a gap between two renewals.
void Campaigns::observe_term(Time now, Campaign& campaign, const LeaseEvidence& evidence) {
  const auto& tenure = evidence.tenure();
  const Duration longest_gap = std::max(campaign.duration / 4, 2 * campaign.renews_every);
  const bool is_overdue = now > campaign.renewed_at + longest_gap;
  const bool has_renewed = tenure && !tenure->lost && tenure->renewed_at != campaign.renewed_at;
  if (tenure && !has_renewed)
    campaign.stumbled |= tenure->failed || tenure->struggles(now, campaign.duration);
  campaign.failing |= campaign.stumbled && is_overdue;

  if (!has_renewed) {
    const bool is_taken = evidence.record() && !evidence.record()->holder.empty();
    campaign.failing |= tenure && tenure->lost && is_taken;
    campaign.another_led |= is_taken && evidence.record()->holder != campaign.holder;
    // Its term is over before it can have given up, so that was its choice.
    if (!campaign.failing && !evidence.holds()) resign(campaign);
    return;
  }

  const PastTerm last{campaign.won_at, std::exchange(campaign.renewed_at, tenure->renewed_at),
                      campaign.another_led};
  const bool had_lost = campaign.failing;
  campaign.stumbled = campaign.failing = campaign.another_led = false;
  campaign.holder = tenure->holder;
  if (had_lost || last.won_at == never) {
    campaign.won_at = campaign.asked_at;  // which is before anything that it did as leader
  } else {
    campaign.renews_every = campaign.renewed_at - last.renewed_at;
  }
  if (had_lost && last.won_at != never) won_again = last;
}

// Each replica has its own, which is named after it or its node.
bool Campaigns::is_heartbeat(const LeaseName& lease, const LeaseEvidence& evidence) const {
  const auto& pod = context_.settings.pod;
  return is_named_after(lease, pod.substr(pod.find('/') + 1)) ||
         (evidence.record() && is_named_after(lease, evidence.record()->holder));
}

Time Campaigns::lost_term() const {
  Time won_at = never;
  for (const auto& [lease, campaign] : failing_) won_at = std::min(won_at, campaign->won_at);
  return won_at;
}

// An elector with no timeout can wait for long on a dead connection, and is campaigning all that time.
void Campaigns::on(Time now, const Event& event) {
  won_again.reset();
  if (const auto* result = std::get_if<LeaseResult>(&event))
    on_call_over(now, result->request.lease, result->request.id);
  if (const auto* gone = std::get_if<LeaseRequestGone>(&event)) on_call_over(now, gone->lease, gone->id);
  const auto* request = std::get_if<LeaseRequest>(&event);
  if (const auto found = request != nullptr ? all_.find(request->lease) : all_.end(); found != all_.end())
    found->second.awaits = request->id;
}

void Campaigns::on_call_over(Time now, const LeaseName& lease, RequestId id) {
  const auto found = all_.find(lease);
  if (found == all_.end() || found->second.awaits != id) return;
  found->second.awaits.reset();
  found->second.called = context_.stopwatch.mark(now);
}

}  // namespace leasekeeper
