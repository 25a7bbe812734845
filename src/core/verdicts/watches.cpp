#include "core/verdicts/watches.h"

#include <utility>

namespace leasekeeper {
namespace {

using Kind = WatchNote::Kind;

// client-go's reflector waits for up to 1.6 s after a setback, twice as long after each further one, and a
// minute at most. It starts afresh after two minutes with none.
constexpr Duration first_back_off = 1600ms;
constexpr Duration longest_back_off = 1min;
constexpr Duration back_off_memory = 2min;
constexpr int setbacks_for_longest = 7;
constexpr Duration time_to_ask = 2s;

constexpr Duration very_short_watch = 1s;
constexpr Duration longest_start = 30s;  // of a component, once the Lease is won
constexpr Duration longest_time_to_reopen = 30s;

// A program that handles each event before it reads the next may still be busy with those that it was sent.
constexpr std::uint64_t bytes_for_more_patience = 4 << 10;
constexpr std::uint64_t most_patience = 12;

// "/api/v1/namespaces/web/pods?labelSelector=a" is "pods in web (labelSelector=a)".
std::string describe(const std::string& collection) {
  constexpr std::string_view namespaces = "/namespaces/";
  const auto path = collection.substr(0, collection.find('?'));
  const auto slash = path.rfind('/');
  std::string text = path.substr(slash + 1);
  if (const auto found = path.find(namespaces); found != std::string::npos)
    text += " in " + path.substr(0, slash).substr(std::min(found + namespaces.size(), slash));
  return path == collection ? text : text + " (" + collection.substr(path.size() + 1) + ")";
}

}  // namespace

// Events

Watches::Collection* Watches::find_or_add(const WatchNote& note) {
  if (const auto found = collections_.find(note.collection); found != collections_.end())
    return &found->second;
  if (note.kind != Kind::watches) return nullptr;
  if (collections_.size() >= most_collections)
    std::erase_if(collections_,
                  [](const auto& one) { return one.second.calls.empty() && !one.second.silence; });
  return collections_.size() < most_collections ? &collections_[note.collection] : nullptr;
}

void Watches::on_note(Time now, const WatchNote& note) {
  auto* collection = find_or_add(note);
  if (collection == nullptr) return;
  auto& calls = collection->calls;
  if (note.kind == Kind::watches) {
    if (calls.empty() && note.at - patience(*collection) > collection->left_at) collection->watches = 0;
    if (collection->watches++ == 0) collection->wanted_since = note.at;
    first_watch_at_ = std::min(first_watch_at_, note.at);
  }
  if (note.kind == Kind::watches || note.kind == Kind::lists) {
    calls.push_back({note.call});
    collection->silence.reset();
    return;
  }

  const auto call = std::ranges::find(calls, note.call, &OpenCall::number);
  if (call == calls.end()) return;
  if (note.kind == Kind::unread) {
    call->unread = stopwatch_.mark(now);
  } else if (note.kind == Kind::read) {
    call->unread.reset();
  } else {
    calls.erase(call);
    on_over(now, *collection, note);
  }
}

void Watches::on_over(Time now, Collection& collection, const WatchNote& note) const {
  if (note.kind == Kind::failed || note.kind == Kind::ended) {
    const bool afresh = note.at > collection.setback_at + back_off_memory + longest_back_off;
    collection.setbacks = std::min(afresh ? 1 : collection.setbacks + 1, setbacks_for_longest);
    collection.setback_at = note.at;
  }
  const bool by_server = note.kind == Kind::ended || note.kind == Kind::timed_out;
  if (note.kind == Kind::listed ||
      (by_server && (note.lasted >= very_short_watch || collection.blind_since == never)))
    collection.blind_since = note.at;
  if (!collection.calls.empty()) return;
  collection.left_at = note.at;
  if (note.kind == Kind::closed) collection.watches = 0;

  // A short-lived watch does not count: one that is stopped on purpose during its back-off looks like a dead
  // informer.
  const bool is_lasting = collection.wanted_since <= first_watch_at_ + settings_.checks.start_timeout ||
                          collection.wanted_since + 2 * settings_.stuck_after <= note.at;
  if (!is_lasting) return;
  // An informer always asks again. Any other client has to have shown that it does, and may well have meant
  // to stop at the timeout that it chose.
  if (note.by_informer ? !by_server : note.kind != Kind::ended || collection.watches < 2) return;
  const auto factor =
      note.by_informer ? 1 : std::min(1 + note.bytes / bytes_for_more_patience, most_patience);
  collection.silence = {Stuck::informer_died, stopwatch_.mark(now),
                        std::max(patience(collection), settings_.stuck_after * static_cast<int>(factor))};
}

Duration Watches::patience(const Collection& collection) const {
  const Duration back_off = std::min(first_back_off * (1 << collection.setbacks) / 2, longest_back_off);
  return std::max(settings_.stuck_after, back_off + time_to_ask);
}

// A component's watches begin with the term, and end only after its last renewal.
void Watches::on_won_again(Time now, Time won_at, Time renewed_at) {
  const Time started_by = won_at + std::clamp<Duration>((renewed_at - won_at) / 2, 1s, longest_start);
  for (auto& [name, collection] : collections_) {
    const bool began_with_term = won_at <= collection.wanted_since && collection.wanted_since <= started_by;
    if (began_with_term && collection.calls.empty() && collection.left_at >= renewed_at)
      collection.silence = {Stuck::component_missing, stopwatch_.mark(now), patience(collection)};
  }
}

void Watches::on_seen(Step& step, const CollectionSeen& seen) {
  if (seen.id != look_) return;
  look_ = 0;
  const auto found = collections_.find(looked_at_);
  if (found == collections_.end() || !found->second.silence) return;
  auto& [name, collection] = *found;
  // As when a CRD or a permission was taken away.
  if (seen.outcome == Outcome::not_found || is_refusal(seen.outcome)) return collection.silence.reset();
  if (seen.outcome != Outcome::ok) return;

  auto& silence = *collection.silence;
  silence.exists = silence.looked_when_due;
  // An object's times are in whole seconds. A deletion leaves none, and shows in the digest.
  silence.changed |= step.calendar.parse(seen.last_change).value_or(long_ago) + 1s > collection.blind_since;
  silence.changed |= std::exchange(silence.digest, seen.digest).value_or(seen.digest) != seen.digest;
}

void Watches::forget(Step& step) {
  step.cancel(look_);
  collections_.clear();
  first_watch_at_ = never;
}

// Verdicts

std::optional<Finding> Watches::advance(Step& step, Time lost_term) {
  std::optional<Finding> first;
  for (auto& [name, collection] : collections_) {
    // What it began as the leader, it is right to do without as a standby.
    const bool is_leaders = collection.silence && collection.silence->verdict == Stuck::component_missing;
    if (collection.silence && (collection.wanted_since >= lost_term || (is_leaders && lost_term != never)))
      continue;
    auto finding = judge_unread(step, name, collection);
    if (collection.silence) finding = judge_silence(step, name, collection);
    if (!first) first = std::move(finding);
  }
  return first;
}

// The watch is ended first. That is enough for a client which then watches again, or has another watch.
std::optional<Finding> Watches::judge_unread(Step& step, const std::string& name,
                                             Collection& collection) const {
  auto& calls = collection.calls;
  const auto call = std::ranges::find_if(calls, [&](const OpenCall& one) {
    return one.unread && stopwatch_.has_run(step, *one.unread, settings_.stuck_after);
  });
  if (call == calls.end()) return std::nullopt;
  const Time since = call->unread->time;
  const auto evidence = "events of " + describe(name) + " have waited for " + format_since(since, step.now) +
                        ", and it has taken none";
  if (settings_.observe_only) return Finding{Stuck::watch_unread, evidence, since};

  step.decide(Decision::Kind::watch_ended, evidence + "; that watch is ended, so that it can open another");
  step.actions.emplace_back(EndWatch{call->number});
  calls.erase(call);
  if (!calls.empty()) return judge_unread(step, name, collection);
  collection.left_at = step.now;
  collection.blind_since = since;
  collection.silence = {Stuck::watch_unread, stopwatch_.mark(step.now),
                        std::min(patience(collection), longest_time_to_reopen)};
  return std::nullopt;
}

std::optional<Finding> Watches::judge_silence(Step& step, const std::string& name, Collection& collection) {
  auto& silence = *collection.silence;
  const bool is_due = stopwatch_.has_run(step, silence.mark, silence.patience);
  const Time since = silence.mark.time;
  if (silence.verdict == Stuck::watch_unread) {
    if (!is_due) return std::nullopt;
    return Finding{silence.verdict,
                   "it has taken no event of " + describe(name) + " for " +
                       format_since(collection.blind_since, step.now) +
                       ", and did not watch again when that watch was ended",
                   since};
  }

  if (!is_due) silence.exists = silence.looked_when_due = false;
  const Duration interval = std::clamp<Duration>(settings_.stuck_after / 4, 1s, 1min);
  if (look_ == 0 &&
      (is_due != silence.looked_when_due || stopwatch_.has_run(step, silence.looked, interval))) {
    silence.looked = stopwatch_.mark(step.now);
    silence.looked_when_due = is_due;
    look_ = step.send(Look{.collection = looked_at_ = name});
  }

  if (!silence.exists || (silence.verdict == Stuck::informer_died && !silence.changed)) return std::nullopt;
  return Finding{silence.verdict,
                 silence.verdict == Stuck::informer_died
                     ? "it has not watched " + describe(name) + " for " + format_since(since, step.now) +
                           ", and they have changed"
                     : "it won its Lease again " + format_since(since, step.now) +
                           " ago, and does not watch " + describe(name) +
                           " as it did throughout its last term",
                 since};
}

}  // namespace leasekeeper
