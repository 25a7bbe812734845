// The process asked to discover, list or watch something, was refused, and has not asked again, though it
// would be served now. That is how an operator misses an optional API that is installed later. But a healthy
// program may just have no more need of it, so this is a suspicion.
#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

constexpr std::size_t most_refusals = 256;
constexpr Duration informers_patience = 62s;  // its longest back-off

class GrantedApi final : public Detector {
 public:
  using Detector::Detector;

  void on(Step& step, const Event& event) override {
    const auto* seen = std::get_if<CollectionSeen>(&event);
    if (seen == nullptr || seen->id != look_) return;
    look_ = 0;
    const auto found = refused_.find(looked_at_);
    if (found == refused_.end() || seen->outcome == Outcome::throttled) return;
    auto& refusal = found->second;
    refusal.is_confirmed = seen->outcome == Outcome::ok && refusal.served && refusal.looked_when_due;
    if (seen->outcome != Outcome::ok) {
      refusal.served.reset();
    } else if (!refusal.served) {
      refusal.served = last_granted_ = stopwatch_.mark(step.now);
    }
  }

  // One restart is to cover all that is installed together, so it waits until nothing more has been granted.
  std::optional<Finding> advance(Step& step) override {
    std::optional<Finding> first;
    for (auto& [path, refusal] : refused_) {
      if (refusal.asks_again) continue;
      const bool is_due = refusal.served && stopwatch_.has_run(step, *refusal.served, refusal.patience) &&
                          stopwatch_.has_run(step, last_granted_, settings_.stuck_after);
      const Duration interval = std::max<Duration>(settings_.stuck_after / 2, 1s);
      if (look_ == 0 &&
          ((is_due && !refusal.looked_when_due) || stopwatch_.has_run(step, refusal.looked, interval))) {
        refusal.looked = stopwatch_.mark(step.now);
        refusal.looked_when_due = is_due;
        look_ = step.send(Look{.collection = looked_at_ = path, .what = refusal.what});
      }
      if (first || !is_due || !refusal.is_confirmed) continue;
      first = {.certainty = Certainty::suspicion,
               .subject = path,
               .since = refusal.served->time,
               .evidence = "it was refused " + path + " with " + std::to_string(refusal.status) +
                           " and has not asked again, " + "though that has been served for " +
                           format_since(refusal.served->time, step.now)};
    }
    return first;
  }

 private:
  struct Refusal {
    Look::For what = Look::For::document;
    int status = 0;
    Time at = never;
    Duration patience{};  // for it to ask again by itself, once that would be served
    bool asks_again = false;
    Stopwatch::Mark looked;
    std::optional<Stopwatch::Mark> served;
    bool looked_when_due = false;
    bool is_confirmed = false;
  };

  void on_any_note(Step& step, const WatchNote& note) override {
    const auto what = note.is_discovery ? Look::For::document
                      : note.is_watch   ? Look::For::watch
                                        : Look::For::revision;
    const auto found = refused_.find(note.collection);
    if (note.begins() && found != refused_.end() && found->second.what == what)
      found->second.asks_again = true;
    if (note.kind == WatchNote::Kind::listed || note.kind == WatchNote::Kind::opened) return on_served(note);
    if (!note.ends()) return;
    if (note.status != 403 && note.status != 404 && note.status != 503) {
      if (found != refused_.end()) found->second.asks_again = false;
      return;
    }
    if (found == refused_.end() && refused_.size() >= most_refusals) return;

    // One that has asked before will again, perhaps after twice as long. So will an informer that lost its
    // CRD.
    auto& refusal = refused_[note.collection];
    const Duration back_off = refusal.at != never ? 3 * (note.at - refusal.at) : 0s;
    const bool was_watched = seen_.collections.all().contains(note.collection) && !note.is_watch;
    refusal = {what,
               note.status,
               note.at,
               std::max({settings_.stuck_after, refusal.patience, back_off,
                         was_watched || note.by_informer ? informers_patience : 0s}),
               false,
               stopwatch_.mark(step.now)};
  }

  // It knows of an API once it is served anything of it, or reads the list of groups that now has it.
  void on_served(const WatchNote& note) {
    std::erase_if(refused_, [&](const auto& one) {
      const auto& [path, refusal] = one;
      if (refusal.what == Look::For::watch) return note.is_watch && path == note.collection;
      return path == note.collection || note.collection.starts_with(path + "/") ||
             (note.collection == "/apis" && refusal.served && refusal.status != 403);
    });
  }

  std::map<std::string, Refusal> refused_;  // by path
  Stopwatch::Mark last_granted_;
  CallId look_ = 0;  // one at a time
  std::string looked_at_;
};

}  // namespace

DetectorPointer detect_granted_api(Observations& seen) { return std::make_unique<GrantedApi>(seen); }

}  // namespace leasekeeper
