#include "core/election.h"

#include <utility>

namespace leasekeeper {
namespace {

using Kind = Decision::Kind;
using News = LeaseView::News;

// Forgetting a claim is safe: if it commits, it grants nothing.
constexpr std::size_t most_claims = 64;

bool is_term(const std::optional<LeaseRecord>& record, const Term& term) {
  return record && record->term == term.number && record->holder == term.holder &&
         record->uid == term.lease_uid;
}

Term term_of(const LeaseRecord& record) { return {record.holder, record.uid, record.term}; }

Duration whole_seconds(Duration duration) { return std::chrono::ceil<std::chrono::seconds>(duration); }

std::string describe_loss(const std::optional<LeaseRecord>& record) {
  if (!record) return "the Lease was deleted";
  if (record->holder.empty()) return "the Lease no longer names a holder";
  return record->holder + " holds the Lease, in term " + std::to_string(record->term);
}

}  // namespace

Election::Election(const Settings& settings, Contact& contact, Annotator annotate)
    : settings_(settings),
      timings_(settings.timings),
      contact_(contact),
      annotate_(std::move(annotate)),
      view_(timings_),
      feed_(timings_, contact, view_),
      identity_(settings.identity) {}

// Learning

void Election::on_answer(Step& step, const Contact::Pending& call, const LeaseReply& reply) {
  if (call.write_base && reply.outcome == Outcome::ok) reply_awaited_until_ = long_ago;
  const bool refused = reply.outcome == Outcome::conflict || reply.outcome == Outcome::not_found;
  if (call.write_base && refused) {
    if (call.write_base == view_.version()) feed_.on_conflict();
    // The latest attempt may be opening a connection, which takes a round trip more than the one just freed.
    const Duration round_trip = contact_.latency();
    if (step.now + round_trip < deadline_ && tried_at_ + 2 * round_trip > deadline_) tried_at_ = long_ago;
  } else if (reply.outcome == Outcome::ok || reply.outcome == Outcome::not_found) {
    observe(step, view_.learn(step, reply, call.write_base ? 0 : call.id));
  }
}

void Election::on_event(Step& step, const WatchEvent& event) {
  if (!feed_.on_event(step.now, event)) return;
  const auto record = event.deleted ? std::nullopt : std::optional(event.record);
  const Time renewed_at = renewed_at_;
  observe(step, view_.learn(step, record, event.record.version, 0));
  // The watch has overtaken the reply to our write. That reply frees a connection for the next write and
  // measures the server, so it is worth a short wait.
  if (renewed_at_ > renewed_at && contact_.writing())
    reply_awaited_until_ = step.now + timings_.retry_period / 2;
}

void Election::observe(Step& step, News news) {
  if (news == News::old) return;
  feed_.on_refreshed();
  if (news == News::rewound) {
    // What is under way carries versions from before the restore, which would pass for newer.
    contact_.cancel_all(step);
    feed_.drop_watch(step);
  }
  check_term(step, news);

  const auto& record = view_.record();
  const auto committed = std::find_if(claims_.begin(), claims_.end(), [&](const Claim& claim) {
    return record && record->renew_time == claim.renew_time && record->holder == identity_ &&
           record->term == claim.term && record->duration == claim.duration;
  });
  if (committed != claims_.end()) {
    grant(step, *committed);
  } else if (term_ && record->duration != granted_duration_) {
    // Somebody edited the duration, and the standbys now count against theirs.
    limit_permit(step.now + std::max<Duration>(record->duration - timings_.margin(), 0s));
    renewed_at_ = std::min(renewed_at_, step.now - timings_.retry_period);
  }
  std::erase_if(claims_, [&](const Claim& claim) { return claim.base != view_.version(); });

  if (releasing_ && !is_term(record, *releasing_)) {
    step.decide(Kind::released,
                "term " + std::to_string(releasing_->number) + " is over and the Lease is given up");
    releasing_.reset();
  }
  if (!term_ && !releasing_) follow(step);
}

void Election::check_term(Step& step, News news) {
  if (!term_) return;
  const bool unexpired = step.now < deadline_;
  if (!is_term(view_.record(), *term_)) {
    if (unexpired) view_.end_vacancy();
    abandon(step, describe_loss(view_.record()));
  } else if (news == News::rewound && !unexpired) {
    abandon(step, "etcd was restored, which may hide a term that began while we were cut off");
  }
}

void Election::grant(Step& step, const Claim& claim) {
  // A permit that ends before the next round trip would wake a paused controller only to pause it again.
  // The round trip is measured here too, because the watch may bring a write back before its reply does.
  const Duration round_trip = step.now - claim.sent;
  const bool too_short = claim.deadline - step.now < round_trip;
  if (too_short) contact_.measure(step.now, round_trip);
  const bool stays_paused = too_short && term_ && step.now >= deadline_ && wanted_duration() > claim.duration;
  if (!stays_paused) deadline_ = std::max(deadline_, claim.deadline);

  if (!term_) {
    term_ = term_of(*view_.record());
    followed_.reset();
    step.decide(Kind::elected, identity_ + " holds the Lease, in term " + std::to_string(claim.term));
  } else if (claim.duration > granted_duration_ && claim.duration > whole_seconds(timings_.lease_duration)) {
    step.decide(Kind::stretched, "the Lease now lasts " + format_duration(claim.duration) +
                                     ", because the API server takes up to " +
                                     format_duration(contact_.latency()));
  } else if (claim.duration < granted_duration_) {
    step.decide(Kind::shrunk, "the Lease lasts " + format_duration(claim.duration) + " again");
  }
  granted_duration_ = claim.duration;
  renewed_at_ = claim.sent;
}

void Election::follow(Step& step) {
  if (!view_.held()) return;
  const bool known = followed_ && is_term(view_.record(), *followed_);
  if (!known || !first_in_line().empty())
    volunteer_at_ = step.now + step.random_up_to(timings_.lease_duration);
  if (known) return;
  followed_ = term_of(*view_.record());
  hang_back_ = timings_.retry_period / 20 + step.random_up_to(timings_.retry_period / 2);
  step.decide(Kind::following, describe_loss(view_.record()));
}

// Terms

void Election::adopt(Step& step, const Term& term, Time until) {
  if (term_ || releasing_ || !claims_.empty()) return;
  if (settings_.identity_is_fixed && term.holder != identity_) return;
  identity_ = term.holder;
  term_ = term;
  deadline_ = until;
  renewed_at_ = std::min(until - timings_.renew_deadline, step.now - timings_.retry_period);
  step.decide(Kind::elected,
              identity_ + " carries on term " + std::to_string(term.number) + ", which the shim kept");
  if (view_.known()) check_term(step, News::current);
}

void Election::abandon(Step& step, const std::string& why) {
  if (term_) step.decide(Kind::deposed, why);
  releasing_.reset();
  end_term();
}

void Election::end_term() {
  term_.reset();
  deadline_ = long_ago;
  granted_duration_ = {};
  claims_.clear();
}

// Earlier writes are limited too: a late acknowledgement must not bring a longer permit back.
void Election::limit_permit(Time deadline) {
  deadline_ = std::min(deadline_, deadline);
  for (auto& claim : claims_) claim.deadline = std::min(claim.deadline, deadline);
}

// Writing

void Election::advance(Step& step, const Stance& stance) {
  if (term_ && !stance.keep) {
    releasing_ = term_;
    tried_at_ = long_ago;
    end_term();
  }
  feed_.advance(step, term_ && stance.shim_answers, throttled_until());
  if (!feed_.fresh()) return;

  if (term_) {
    if (stance.shim_answers) renew(step, stance);
  } else if (releasing_) {
    release(step, stance);
  } else if (stance.campaign && stance.shim_answers && stance.shim_is_clear) {
    campaign(step);
  } else if (must_withdraw(step.now) && step.due(retry_time(contact_.patience()))) {
    put_first_in_line(step, "");
  }
}

void Election::renew(Step& step, const Stance& stance) {
  // Attempts come closer together as the deadline nears, so that an outage may end as late as possible.
  const Duration shortest = timings_.retry_period / 8;
  Duration interval = std::min(contact_.patience(), std::max(shortest, (deadline_ - tried_at_) / 2));
  if (step.due(deadline_)) {
    // A connection that is refused costs the server nothing, so a paused holder can knock more often.
    interval = contact_.last_outcome() == Outcome::unreachable ? shortest : timings_.retry_period;
  }
  const Time regular = stance.renew_now ? long_ago : renewed_at_ + timings_.retry_period;
  if (!step.due(std::max({regular, reply_awaited_until_, retry_time(interval), throttled_until()}))) return;

  // Once this write commits, standbys count against its duration. If that is a shrink, or follows a
  // keeper that may have stretched, the shim must first confirm that its permit is no longer than that.
  const Duration duration = wanted_duration();
  const Time deadline = step.now + duration - timings_.margin();
  limit_permit(deadline);
  if (stance.shim_permit > deadline) return;

  claim(step, term_->number, duration);
  step.due(step.now + shortest);
}

void Election::release(Step& step, const Stance& stance) {
  if (!stance.shim_is_clear || !step.due(retry_time(contact_.patience()))) return;
  const auto& base = view_.record();
  const auto time = step.calendar.format(step.now);
  auto annotations = base->annotations;
  annotations.erase(annotation::reported_by);
  send(step, {.base = base,
              .duration = released_duration,
              .term = base->term,
              .renew_time = time,
              .acquire_time = time,
              .annotations = std::move(annotations)});
}

void Election::campaign(Step& step) {
  // The holder may be as cut off as we are, and keeps its controller if it is the first to get through.
  if (contact_.in_doubt(step.now) || contact_.in_gap(step.now)) return;
  if (!step.due(std::max(retry_time(contact_.patience()), contact_.retry_after()))) return;
  if (step.due(takeover_time())) {
    claim(step, view_.next_term(), wanted_duration());
  } else {
    volunteer(step);
  }
}

Time Election::takeover_time() const {
  Time time = std::max(view_.free_at(), view_.changed_at());
  if (view_.held()) {
    const auto max_outage = settings_.guard.max_outage;
    const Time holder_gives_up = max_outage > 0s ? view_.expiry() + max_outage : never;
    time = std::max(time, std::min(contact_.gap_ended() + view_.duration(), holder_gives_up));
  }
  const auto next = first_in_line();
  return next.empty() || next == identity_ ? time : time + hang_back_;
}

// Puts our name down to go first. In a crowd somebody soon has; where nobody has, there is no crowd, and
// all may go at once. It is done only where the write cannot trouble the holder: a keeper that has just
// renewed, and so has time to hear of it.
void Election::volunteer(Step& step) {
  if (!view_.held() || !feed_.watching() || contact_.latency() > timings_.retry_period / 4) return;
  const auto& base = *view_.record();
  if (base.annotations.contains(annotation::next) || base.duration == 0s || base.holder == identity_) return;
  if (base.annotation_value(annotation::reported_by) != base.holder || !step.due(volunteer_at_)) return;

  // A read under way means that the watch was late, and so the renewal may be older than it looks.
  const bool just_renewed = contact_.idle() && step.now - view_.changed_at() < timings_.retry_period / 2;
  const Duration wait = just_renewed ? timings_.lease_duration : timings_.retry_period / 2;
  volunteer_at_ = step.now + wait + step.random_up_to(wait);
  step.due(volunteer_at_);
  if (just_renewed) put_first_in_line(step, identity_);
}

// In a rolling update the volunteer leaves before the holder, and the new replica must not hang back for it.
bool Election::must_withdraw(Time now) const {
  const bool holder_is_well = view_.held() && now - view_.changed_at() < 2 * timings_.retry_period;
  return first_in_line() == identity_ && holder_is_well && !contact_.in_doubt(now);
}

std::string_view Election::first_in_line() const {
  return view_.record() ? view_.record()->annotation_value(annotation::next) : "";
}

void Election::put_first_in_line(Step& step, const std::string& identity) {
  const auto& base = *view_.record();
  auto annotations = base.annotations;
  annotations[annotation::next] = identity;
  if (identity.empty()) annotations.erase(annotation::next);
  send(step, {base, base.holder, base.duration, base.term, base.renew_time, base.acquire_time, annotations});
}

// A write on a version that we have already tried is a race with, or a retry of, the one before.
Time Election::retry_time(Duration interval) const {
  return tried_version_ == view_.version() ? tried_at_ + interval : long_ago;
}

// Retry-After does not hold back a holder's last attempts before its deadline, nor those after it.
Time Election::throttled_until() const {
  if (releasing_) return long_ago;
  if (!term_) return contact_.retry_after();
  const auto last_attempts = std::min(3 * timings_.retry_period, timings_.renew_deadline / 2);
  return std::min(contact_.retry_after(), deadline_ - last_attempts);
}

// A renewal is sent when the one before is answered, so a permit must outlast two round trips. A new
// connection, or a conflict, doubles that. The steps are whole durations, so the Lease seldom changes.
Duration Election::wanted_duration() const {
  const Duration usual = whole_seconds(timings_.lease_duration);
  if (contact_.latency() <= std::min(settings_.slow_latency, timings_.slack() / 4)) return usual;
  const Duration longest = std::chrono::floor<std::chrono::seconds>(timings_.max_lease_duration);
  return std::max(usual, std::min(usual * (2 + 4 * contact_.latency() / usual), longest));
}

void Election::claim(Step& step, std::int32_t term, Duration duration) {
  const auto& base = view_.record();
  const auto time = step.calendar.format(step.now);
  // The record holds whole seconds. What was rounded up is not relied on.
  const Duration rounding = whole_seconds(timings_.lease_duration) - timings_.lease_duration;
  if (claims_.size() == most_claims) claims_.erase(claims_.begin());
  claims_.push_back(
      {view_.version(), time, duration, term, step.now, step.now + duration - rounding - timings_.margin()});

  auto annotations = annotate_(base, term);
  if (!term_) annotations.erase(annotation::next);
  send(step,
       {base, identity_, duration, term, time, term_ ? base->acquire_time : time, std::move(annotations)});
}

void Election::send(Step& step, LeaseWrite write) {
  tried_version_ = view_.version();
  tried_at_ = step.now;
  contact_.send(step, std::move(write));
  step.due(step.now + contact_.patience());
}

}  // namespace leasekeeper
