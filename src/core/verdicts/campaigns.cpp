#include "core/verdicts/campaigns.h"

#include <utility>

namespace leasekeeper {
namespace {

constexpr std::size_t most_campaigns = 1024;

}  // namespace

std::optional<Campaigns::PastTerm> Campaigns::observe(Time now, const LeaseName& lease,
                                                      const LeaseEvidence& evidence, bool is_kept,
                                                      const Report& report) {
  if (evidence.called_at() <= forgotten_at_ || evidence.duration() == 0s) return std::nullopt;
  auto found = campaigns_.find(lease);
  if (found == campaigns_.end()) {
    // An elector campaigns from the start. A lock is taken when there is a job to do.
    const bool from_the_start = !report.alive() || now < report.started_at + settings_.checks.start_timeout;
    if (campaigns_.size() >= most_campaigns || !(from_the_start || evidence.is_election()))
      return std::nullopt;
    found = campaigns_.try_emplace(lease).first;
  }

  auto& campaign = found->second;
  if ((is_kept || evidence.record()) && !std::exchange(campaign.is_known, true) &&
      !is_heartbeat(lease, evidence) && (shared_lease_.name.empty() || lease < shared_lease_))
    shared_lease_ = lease;
  campaign.duration = std::min(evidence.duration(), longest_proxied_duration);
  if (std::exchange(campaign.asked_at, evidence.called_at()) != evidence.called_at())
    campaign.called = campaign.read = stopwatch_.mark(now);
  if (!is_kept) return observe_term(now, campaign, evidence);
  campaign.resign();  // A process that loses a kept Lease is killed.
  return std::nullopt;
}

// An elector that gives up and wins again before the Lease expires leaves only a gap between two renewals.
std::optional<Campaigns::PastTerm> Campaigns::observe_term(Time now, Campaign& campaign,
                                                           const LeaseEvidence& evidence) {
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
    // Its term is over before it can have given up, so that was its choice.
    if (!campaign.failing && !evidence.holds()) campaign.resign();
    return std::nullopt;
  }

  const PastTerm last{campaign.won_at, std::exchange(campaign.renewed_at, tenure->renewed_at)};
  const bool had_lost = campaign.failing;
  campaign.stumbled = campaign.failing = false;
  if (had_lost || last.won_at == never) {
    campaign.won_at = campaign.asked_at;  // which is before anything that it did as leader
  } else {
    campaign.renews_every = campaign.renewed_at - last.renewed_at;
  }
  return had_lost && last.won_at != never ? std::optional(last) : std::nullopt;
}

// Each replica has its own, which is named after it or its node.
bool Campaigns::is_heartbeat(const LeaseName& lease, const LeaseEvidence& evidence) const {
  return is_named_after(lease, settings_.pod.substr(settings_.pod.find('/') + 1)) ||
         (evidence.record() && is_named_after(lease, evidence.record()->holder));
}

Time Campaigns::lost_term() const {
  Time won_at = never;
  for (const auto& [lease, campaign] : campaigns_) {
    if (campaign.failing) won_at = std::min(won_at, campaign.won_at);
  }
  return won_at;
}

// An elector with no timeout can wait for long on a dead connection, and is campaigning all that time.
void Campaigns::on_request(const LeaseRequest& request) {
  if (const auto found = campaigns_.find(request.lease); found != campaigns_.end())
    found->second.awaits = request.id;
}

void Campaigns::on_call_over(Time now, RequestId id) {
  for (auto& [lease, campaign] : campaigns_) {
    if (campaign.awaits != id) continue;
    campaign.awaits.reset();
    campaign.called = campaign.read = stopwatch_.mark(now);
  }
}

void Campaigns::on_answer(Time now, const Answer& answer) {
  if (answer.id != read_) return;
  read_ = 0;
  const auto found = campaigns_.find(read_of_);
  if (found == campaigns_.end()) return;
  auto& campaign = found->second;
  const auto& record = answer.reply.record;
  // A Lease that was deleted or may not be read elects nobody any more.
  if (answer.reply.outcome == Outcome::not_found || is_refusal(answer.reply.outcome)) campaigns_.erase(found);
  if (!record) return;
  if (std::exchange(campaign.renew_time, record->renew_time) != record->renew_time)
    campaign.unchanged_since = now;
  campaign.is_leaderless = now - campaign.unchanged_since >= std::max(record->duration, campaign.duration);
}

std::optional<Finding> Campaigns::advance(Step& step) {
  std::optional<Finding> first;
  for (auto& [lease, campaign] : campaigns_) {
    // A Lease that it never renewed may be a lock, and a standby reads at least once in a duration.
    const bool is_silent =
        campaign.failing && campaign.renews_every > 0s && !campaign.awaits &&
        stopwatch_.has_run(step, campaign.called, std::max(settings_.stuck_after, campaign.duration));
    if (!is_silent) {
      campaign.renew_time.reset();
      campaign.is_leaderless = false;
      continue;
    }
    const Duration interval = std::max(settings_.stuck_after / 10, campaign.duration);
    if (read_ == 0 && stopwatch_.has_run(step, campaign.read, interval)) {
      campaign.read = stopwatch_.mark(step.now);
      read_ = step.send(Call{.timeout = 10s, .lease = read_of_ = lease});
    }
    if (first || !campaign.is_leaderless) continue;
    first = {Stuck::stopped_campaigning,
             "its renewals of the Lease " + lease.text() + " failed, it has not campaigned for " +
                 format_since(campaign.called.time, step.now) + ", and nobody else leads",
             campaign.called.time};
  }
  return first;
}

void Campaigns::forget(Step& step) {
  step.cancel(read_);
  campaigns_.clear();
  forgotten_at_ = step.now;
}

}  // namespace leasekeeper
