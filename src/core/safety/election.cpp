#include "core/safety/election.h"

#include <utility>

#include "core/invariant.h"
#include "core/recorded_timings.h"

namespace leasekeeper {
namespace {

using Kind = Decision::Kind;
using Freshness = LeaseView::Freshness;

// Forgetting a write is safe: if it commits after all, it grants nothing.
constexpr std::size_t most_pending_writes = 64;

Term term_of(const LeaseRecord& record) { return {record.holder, record.uid, record.term}; }

bool shows(const std::optional<LeaseRecord>& record, const Term& term) {
  return record && term_of(*record) == term;
}

std::string describe_holder(const std::optional<LeaseRecord>& record) {
  if (!record) return "the Lease was deleted";
  if (record->holder.empty()) return "the Lease no longer names a holder";
  return record->holder + " holds the Lease, in term " + std::to_string(record->term);
}

}  // namespace

Election::Election(const Settings& settings, LeaseCalls& calls, Annotator annotate)
    : settings_(settings),
      timings_(settings.timings),
      calls_(calls),
      annotate_(std::move(annotate)),
      view_(timings_),
      watch_(settings, calls, view_),
      pacing_(settings, calls, view_),
      identity_(settings.identity) {}

void Election::check_invariants() const {
  invariant(deadline_ <= acknowledged_until_, "a permit never outlasts the acknowledged write");
  invariant(term_ || deadline_ == long_ago, "there is no permit without a term");
  invariant(!term_ || !view_.known() || shows(view_.record(), *term_),
            "a term lasts only while the Lease shows it");
  invariant(!term_ || !releasing_, "a term that is being released has ended");
}

// Learning what the Lease says

void Election::on_answer(Step& step, const LeaseCalls::Pending& call, const LeaseReply& reply) {
  if (call.write_base && reply.outcome == Outcome::ok) pacing_.on_write_answered();
  const bool out_of_date = reply.outcome == Outcome::conflict || reply.outcome == Outcome::not_found;
  if (call.write_base && out_of_date) {
    if (call.write_base == view_.version()) watch_.on_conflict();
    pacing_.on_conflict(step.now, deadline_);
  } else if (reply.outcome == Outcome::ok || reply.outcome == Outcome::not_found) {
    observe(step, view_.learn(step, reply, call.write_base ? 0 : call.id));
  }
}

void Election::on_event(Step& step, const WatchEvent& event) {
  if (!watch_.on_event(step.now, event)) return;
  const auto record = event.deleted ? std::nullopt : std::optional(event.record);
  const Time renewed_before = renewed_at_;
  observe(step, view_.learn(step, record, event.record.version, 0));
  if (renewed_at_ > renewed_before) pacing_.on_write_seen_by_watch(step.now);
}

void Election::observe(Step& step, Freshness freshness) {
  if (freshness == Freshness::stale) return;
  watch_.on_refreshed();
  if (freshness == Freshness::restored) {
    // Replies that are under way carry versions from before the restore, which would look newer than they
    // are.
    calls_.cancel_all(step);
    watch_.drop_watch(step);
  }
  if (view_.held() && view_.changed_at() == step.now) calls_.forget_failed_write();
  check_still_holder(step, freshness);

  const auto& record = view_.record();
  const bool is_stock = record && (another_elector_has_led(*record) || belongs_to_another_election(*record));
  // A proxied Lease is stretched only on its owner's word.
  if (is_stock && !term_ && !settings_.policy().paces_like_stock) pacing_.on_stock_holder(step.now);

  const auto committed = std::find_if(pending_.begin(), pending_.end(), [&](const PendingWrite& write) {
    return record && record->renew_time == write.renew_time && record->holder == identity_ &&
           record->term == write.term && record->duration == write.duration;
  });
  if (committed != pending_.end()) {
    on_committed(step, *committed);
  } else if (term_ && record->duration != written_duration_) {
    // Somebody edited the duration, and client-go counts against the new one; or we have adopted the term and
    // not written yet. Either way, renew at once.
    shorten_permit(step.now + std::max<Duration>(record->duration - timings_.margin(), 0s));
    renewed_at_ = std::min(renewed_at_, step.now - timings_.retry_period);
  }
  // Each write is a compare-and-swap, so one that was based on another version can no longer commit.
  std::erase_if(pending_, [&](const PendingWrite& write) { return write.base_version != view_.version(); });

  if (releasing_ && !shows(record, *releasing_)) {
    step.decide(Kind::released,
                "term " + std::to_string(releasing_->number) + " is over and the Lease is given up");
    releasing_.reset();
  }
  if (!term_ && !releasing_) follow(step);
}

// Every takeover changes the term, so a Lease that still shows ours proves that nobody else has led.
void Election::check_still_holder(Step& step, Freshness freshness) {
  if (!term_) return;
  const bool permitted = step.now < deadline_;
  if (!shows(view_.record(), *term_)) {
    // With our permit still running, we are the previous holder that the view would wait for.
    if (permitted) view_.forget_previous_holder();
    abandon(step, describe_holder(view_.record()));
  } else if (freshness == Freshness::restored && !permitted) {
    abandon(step, "etcd was restored, which may hide a term that began while we were cut off");
  }
}

void Election::on_committed(Step& step, const PendingWrite& write) {
  acknowledged_until_ = deadline_for(write.sent, write.duration);
  const bool paused = term_ && step.now >= deadline_;
  const bool too_short = pacing_.is_too_short(step.now, write.sent, write.deadline);
  // Waking a paused controller for less than a round trip is pointless if a longer duration is about to
  // follow.
  const bool stays_paused = paused && too_short && pacing_.wanted_duration(step.now) > write.duration;
  if (!stays_paused) deadline_ = std::max(deadline_, write.deadline);

  if (!term_) {
    term_ = term_of(*view_.record());
    followed_.reset();
    step.decide(Kind::elected, identity_ + " holds the Lease, in term " + std::to_string(write.term));
  }
  if (write.duration > written_duration_ && write.duration > timings_.written_duration()) {
    step.decide(Kind::stretched, "the Lease now lasts " + format_duration(write.duration) +
                                     ", because the API server takes up to " +
                                     format_duration(calls_.latency()));
  } else if (write.duration < written_duration_) {
    step.decide(Kind::shrunk, "the Lease lasts " + format_duration(write.duration) + " again");
  }
  if (metadata_ == write.metadata) metadata_ = {};
  written_duration_ = write.duration;
  renewed_at_ = write.sent;
}

void Election::follow(Step& step) {
  if (!view_.held() || (followed_ && shows(view_.record(), *followed_))) return;
  followed_ = term_of(*view_.record());
  deferral_ = timings_.retry_period / 20 + step.random_up_to(timings_.retry_period / 2);
  step.decide(Kind::following, describe_holder(view_.record()));
}

// Terms

void Election::adopt(Step& step, const Term& term, Time until) {
  if (term_ || releasing_ || !pending_.empty()) return;
  if (settings_.identity_is_fixed && term.holder != identity_) return;
  identity_ = term.holder;
  term_ = term;
  deadline_ = acknowledged_until_ = until;
  renewed_at_ = std::min(until - timings_.renew_deadline, step.now - timings_.retry_period);
  step.decide(Kind::elected,
              identity_ + " carries on term " + std::to_string(term.number) + ", which the shim kept");
  if (view_.known()) check_still_holder(step, Freshness::current);
}

void Election::stop(Step& step) {
  invariant(idle(), "an election is dropped only between terms");
  calls_.cancel_all(step);
  watch_.drop_watch(step);
}

bool Election::use_identity(const std::string& identity) {
  if (identity == identity_) return !term_ && !releasing_;
  if (!idle()) return false;
  identity_ = identity;
  pending_.clear();
  return true;
}

void Election::abandon(Step& step, const std::string& why) {
  if (term_) step.decide(Kind::deposed, why);
  releasing_.reset();
  end_term();
}

void Election::end_term() {
  term_.reset();
  deadline_ = acknowledged_until_ = long_ago;
  written_duration_ = {};
  pending_.clear();
}

// Pending writes are limited too, so that a late acknowledgement cannot bring a longer permit back.
void Election::shorten_permit(Time deadline) {
  deadline_ = std::min(deadline_, deadline);
  for (auto& write : pending_) write.deadline = std::min(write.deadline, deadline);
}

// Writing

void Election::advance(Step& step, const Intent& intent, const ShimLink::Confirmed& shim) {
  check_invariants();
  if (term_ && !intent.keep_term) {
    releasing_ = term_;
    pacing_.write_at_once();
    end_term();
  }
  if (intent.makes_no_call) return;
  watch_.keep_watching(step, !intent.polls);
  watch_.advance(step, term_ && shim.responsive, not_before());
  if (!term_) explain_wait(step);
  if (!watch_.fresh()) return;

  if (term_) {
    // A shim that does not answer cannot run the controller, so the Lease is left to expire.
    if (shim.responsive && !intent.holds_renewal) renew(step, intent, shim);
  } else if (releasing_) {
    // A standby takes a released Lease at once, so the controller must be known to have stopped.
    if (shim.stopped) release(step);
  } else if ((intent.campaign || intent.frees_expired) && shim.responsive && shim.stopped) {
    campaign(step, intent);
  }
}

void Election::renew(Step& step, const Intent& intent, const ShimLink::Confirmed& shim) {
  const Time regular = intent.renew_now ? long_ago : renewed_at_ + timings_.retry_period;
  if (!step.due_or_wake(
          std::max({regular, pacing_.next_renewal_attempt(step, renewed_at_, deadline_), not_before()})))
    return;

  // Once this write commits, standbys count against its duration, which may be shorter than the last one.
  // So the shim must first confirm a permit that this write alone would justify.
  const Duration duration = pacing_.wanted_duration(step.now);
  const Time deadline = deadline_for(step.now, duration);
  shorten_permit(deadline);
  if (shim.permit_until > deadline) return;  // until its next report

  write_as_holder(step, term_->number, duration, false);
}

void Election::release(Step& step) {
  if (!step.due_or_wake(pacing_.next_attempt())) return;
  const auto& base = view_.record();
  const auto time = step.calendar.format(step.now);
  auto annotations = annotate_(base, std::nullopt);
  annotations.erase(annotation::reported_by);  // which tells our own release from anybody else's
  send(step, {.base = base,
              .duration = released_duration,
              .term = base->term,
              .renew_time = time,
              .acquire_time = time,
              .annotations = std::move(annotations)});
}

void Election::campaign(Step& step, const Intent& intent) {
  // The holder may be as cut off as we are. It keeps its process if it is the first to get through.
  if (calls_.failing(step.now) || calls_.cut_off(step.now)) return;
  if (!step.due_or_wake(std::max(pacing_.next_attempt(), not_before()))) return;
  if (step.due_or_wake(takeover_time())) {
    invariant(step.now >= free_at(), "a Lease is taken only once it is free or has expired");
    const bool names_us = view_.held() && view_.record()->holder == identity_;
    const bool goes_on = names_us && intent.continues_term;
    if (intent.campaign) {
      write_as_holder(step, goes_on ? view_.record()->term : view_.next_term(),
                      pacing_.wanted_duration(step.now), !goes_on);
    } else if (view_.held() && !names_us) {
      release(step);
    }
  } else if (intent.ask_for_handover && view_.held()) {
    ask_for_handover(step);
  }
}

// A proxied controller that the Lease names as its holder need not wait, as in client-go. A keeper must,
// since somebody could have typed its name in.
Time Election::free_at() const {
  const bool is_holder =
      settings_.policy().trusts_own_name && view_.held() && view_.record()->holder == identity_;
  return is_holder ? view_.previous_holder_until() : view_.free_at();
}

// Safety needs only free_at(). The rest is courtesy, to a holder that comes back from an outage that we
// shared and to a standby that has asked to go next.
Time Election::takeover_time() const {
  if (free_at() < view_.free_at()) return free_at();
  const Time time = std::max({view_.free_at(), view_.changed_at(), courtesy_until()});
  const auto next = view_.record() ? view_.record()->annotation_value(annotation::next) : "";
  return next.empty() || next == identity_ ? time : time + deferral_;
}

// In proxy mode the holder gets only the time for its next attempt, since a stock standby would give it none.
Time Election::courtesy_until() const {
  if (!view_.held()) return long_ago;
  const Duration wait = view_.duration();
  if (settings_.policy().paces_like_stock) {
    if (!held_by_leasekeeper(*view_.record())) return long_ago;
    const Duration attempt = std::max<Duration>(timings_.retry_period * 3 / 2, 2s);
    return calls_.reconnected_at() + std::min(wait, attempt + 4 * calls_.lasting_latency());
  }
  const auto max_outage = settings_.guard.max_outage;
  return std::min(calls_.reconnected_at() + wait, max_outage > 0s ? view_.expiry() + max_outage : never);
}

// Once for each record, if it is still there a moment after a stock elector would have taken it. Calls that
// fail say so themselves.
void Election::explain_wait(Step& step) {
  const Time expiry = view_.held() ? view_.expiry() : view_.changed_at();
  if (!view_.known() || explained_at_ >= expiry || releasing_ || calls_.failing(step.now)) return;
  const Time until = takeover_time();
  if (!step.due_or_wake(expiry + timings_.retry_period / 4) || until <= step.now) return;
  explained_at_ = step.now;
  const char* why = view_.free_at() > step.now
                        ? "it was changed by somebody other than its holder, who may still be working"
                    : courtesy_until() > step.now
                        ? "its holder may have been cut off too, and gets the first chance to renew it"
                        : "another standby has asked to go first";
  step.decide(Kind::waiting,
              "the Lease is not taken for another " + format_duration(until - step.now) + ": " + why);
}

// A standby's only write to a Lease that is held. It may conflict with a renewal and so cost the holder a
// pause, but that holder is about to stop its controller anyway.
void Election::ask_for_handover(Step& step) {
  const auto& base = *view_.record();
  auto annotations = base.annotations;
  annotations[annotation::step_down] = std::to_string(base.term) + ":" + identity_;
  annotations[annotation::next] = identity_;
  send(step, {base, base.holder, base.duration, base.term, base.renew_time, base.acquire_time, annotations});
}

// Retry-After holds back everything but a release and a holder's last attempts to renew.
Time Election::not_before() const {
  if (releasing_) return long_ago;
  return term_ ? std::min(calls_.retry_after(), pacing_.last_attempts_from(deadline_)) : calls_.retry_after();
}

void Election::write_as_holder(Step& step, std::int32_t term, Duration duration, bool begins_term) {
  const auto& base = view_.record();
  const auto time = step.calendar.format(step.now);
  // The Lease holds whole seconds. What was rounded up is not relied on.
  const Duration rounding = timings_.written_duration() - timings_.lease_duration;
  if (pending_.size() == most_pending_writes) pending_.erase(pending_.begin());
  pending_.push_back({view_.version(), time, duration, term, step.now,
                      deadline_for(step.now, duration) - rounding, metadata_});

  auto annotations = annotate_(base, term);
  annotations[annotation::written_as] = fingerprint(term, base ? base->uid : "", duration);
  annotations[annotation::timings] = format_timings(term, timings_);
  if (!term_) annotations.erase(annotation::next);
  send(step, {base, identity_, duration, term, time, begins_term ? time : base->acquire_time,
              std::move(annotations), metadata_});
}

void Election::send(Step& step, LeaseWrite write) {
  calls_.send(step, std::move(write));
  pacing_.on_sent(step, term_.has_value());
}

}  // namespace leasekeeper
