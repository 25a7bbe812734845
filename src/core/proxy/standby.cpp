#include "core/proxy/standby.h"

namespace leasekeeper {

bool Standby::is_claim(const WaitingCall& call) const {
  if (call.new_holder() == nullptr || call.new_holder()->empty()) return false;
  const auto& write = *call.request.write;
  const auto& record = candidate.election.view().record();
  if (!record) return true;
  if (write.version != 0 && write.version < record->version) return false;
  return write.holder != record->holder ||
         (!write.renew_time.empty() && write.renew_time != record->renew_time);
}

bool Standby::is_ahead(const WaitingCall& call) const {
  return call.request.write && call.request.write->version > candidate.election.view().version();
}

// Not past a change of holder: the Lease may have been handed to it.
bool Standby::awaits_vacancy(const WaitingCall& call) const {
  return !call.request.write && call.in_touch && may_campaign && candidate.another_leads() &&
         !candidate.calls.refusal() && last_shown &&
         last_shown->holder == candidate.election.view().record()->holder;
}

// A read that says it is an elector's is held until the Lease comes free, for as long as the request's own
// timeout allows. An elector that is waiting for that reply takes over at once, where one that polls would
// take seconds. Holding keeps renewals from it, so its own count would end late: once the Lease has expired,
// the keeper releases it for the elector to see.
std::optional<Respond> Standby::answer_read(Step& step, const WaitingCall& call) const {
  if (!call.request.from_elector || !awaits_vacancy(call)) return call.pass_on();
  const Duration timeout = call.request.timeout;
  const Time vacancy = candidate.election.takeover_time();
  const Duration longest = std::min(timeout * 9 / 10, candidate.settings.timings.lease_duration);
  Time until = call.since + (candidate.calls.lasting_latency() < timeout / 20 ? longest : 0s);
  if (vacancy <= call.since) until = patience_ends(call);
  // The elector sleeps between two reads, for about as long as one can be held. So a read that cannot be held
  // until the expiry ends that long before it, and the next one can be.
  if (vacancy > until) until = std::min(until, vacancy - longest);
  return step.due_or_wake(until) ? std::optional(call.pass_on()) : std::nullopt;
}

std::optional<Respond> Standby::answer_write(Step& step, const WaitingCall& call) const {
  const auto& election = candidate.election;
  const auto& view = election.view();
  const auto held_by_another = [&] { return call.refuse(view.record()->holder + " holds the Lease"); };
  // client-go 1.34 may release a Lease that has gone to its successor.
  const bool releases = call.new_holder() != nullptr && call.new_holder()->empty();
  if (releases && call.request.from_elector && candidate.another_leads()) return held_by_another();
  if (!is_claim(call)) return call.pass_on();
  // The controller may have a permission that the keeper's calls lack, such as patch. It then elects by
  // itself.
  if (campaigns && candidate.calls.refusal() && !election.may_commit()) return call.pass_on();

  if (call.process && call.process != report.process) return call.refuse("its process has ended");
  if (report.alive() && !may_campaign) return call.refuse("this replica lets others go first for now");
  if (campaigns && !is_ahead(call) && expired_before_we_looked(step, call)) return call.pass_on();
  if (campaigns && view.known() && !is_ahead(call) && !election.may_commit() &&
      election.takeover_time() > patience_ends(call)) {
    return view.held() ? held_by_another() : call.refuse("its last holder may still be running");
  }
  if (step.due_or_wake(patience_ends(call))) return call.refuse("the Lease could not be acquired in time");
  return std::nullopt;
}

// A keeper that has just started counts from its first read. If it has never seen this holder renew, and the
// elector and the record's own time agree that the Lease has expired, the claim is the elector's business.
// Where the keeper can claim at once, as under the holder's own name, two claims would race.
bool Standby::expired_before_we_looked(const Step& step, const WaitingCall& call) const {
  const auto& view = candidate.election.view();
  if (!view.held() || view.has_changed() || view.previous_holder_until() > step.now ||
      step.now >= std::min(view.expiry(), candidate.election.takeover_time()))
    return false;
  const auto renewed_at = step.calendar.parse(view.record()->renew_time);
  return renewed_at && view.duration() <= call.request.write->duration &&
         call.since >= *renewed_at + view.duration();
}

Time Standby::patience_ends(const WaitingCall& call) const {
  const Duration timeout = call.request.timeout;
  return call.since + (timeout > 0s ? timeout * 4 / 5 : candidate.settings.timings.renew_deadline / 2);
}

}  // namespace leasekeeper
