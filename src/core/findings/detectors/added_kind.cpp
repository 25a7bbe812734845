// The process read which resources an API group has, and one that the pod's roles name was not among them. It
// is now, and the process has neither read that list again nor used the resource. That is how an operator
// misses an optional kind without ever being refused. But a role may name more than is needed, so this is a
// suspicion.
#include "core/findings/detector.h"

namespace leasekeeper {
namespace {

constexpr std::string_view apis = "/apis/";
constexpr std::size_t most_documents = 256;

// "/apis/GROUP/VERSION" gives "GROUP/".
std::string group_of(const std::string& path) {
  return path.substr(apis.size(), path.find('/', apis.size()) + 1 - apis.size());
}

class AddedKind final : public Detector {
 public:
  using Detector::Detector;

  void on(Step& step, const Event& event) override {
    const auto* seen = std::get_if<CollectionSeen>(&event);
    if (seen == nullptr || seen->id != look_) return;
    look_ = 0;
    auto& document = open_[looked_at_];
    document.looked = stopwatch_.mark(step.now);
    document.wait = std::max<Duration>(settings_.stuck_after / 2, 1s);
    if (!named_ && (seen->outcome == Outcome::ok || is_refusal(seen->outcome))) {
      named_.emplace(seen->resources.begin(), seen->resources.end());
      document.wait = 0s;
    } else if (seen->outcome == Outcome::ok) {
      compare(document, {seen->resources.begin(), seen->resources.end()});
    }
  }

  std::optional<Finding> advance(Step& step) override {
    std::optional<Finding> first;
    for (auto next = open_.begin(); next != open_.end();) {
      auto& [path, document] = *next++;
      if (named_ && !document.missing && !names_any_of(group_of(path))) document.missing.emplace();
      if (document.missing && document.missing->empty()) {
        complete_.insert(open_.extract(std::prev(next)).key());
        continue;
      }
      if (look_ == 0 && stopwatch_.has_run(step, document.looked, document.wait)) {
        looked_at_ = path;
        look_ = step.send(named_ ? Look{.collection = path, .what = Look::For::document}
                                 : Look{.what = Look::For::rights});
      }
      if (first || !document.is_confirmed || document.added.empty()) continue;
      const auto& resource = *document.added.begin();
      first = {.certainty = Certainty::suspicion,
               .subject = path,
               .since = document.added_at,
               .evidence = "it read " + path + " before that had " + resource.substr(resource.find('/') + 1) +
                           ", which its role names, and has not looked again for " +
                           format_since(document.added_at, step.now)};
    }
    return first;
  }

 private:
  using Resources = std::set<std::string>;  // as in CollectionSeen

  struct Document {
    Stopwatch::Mark looked;
    Duration wait = 1s;  // from then until the next look. A process often reads one several times in a row.
    std::optional<Resources> missing;
    Resources added;
    Time added_at;
    bool is_confirmed = false;  // Nothing more has been added for --stuck-after.
  };

  void on_any_note(Step& step, const WatchNote& note) override {
    const bool is_served = note.kind == WatchNote::Kind::listed || note.kind == WatchNote::Kind::opened;
    if (!is_served || !note.collection.starts_with("/apis")) return;
    const auto path = note.collection.substr(0, note.collection.find('?'));
    if (path == "/apis") {  // Aggregated discovery has every group's resources.
      for (auto& [name, document] : open_) document = {stopwatch_.mark(step.now)};
    } else if (note.is_discovery) {
      const bool has_room = open_.contains(path) || open_.size() + complete_.size() < most_documents;
      if (std::ranges::count(path, '/') == 3 && !complete_.contains(path) && has_room)
        open_[path] = {stopwatch_.mark(step.now)};
    } else if (const auto resource = group_of(path) + path.substr(path.rfind('/') + 1);
               used_.size() < Collections::most && used_.insert(resource).second) {
      for (auto& [name, document] : open_) {
        document.added.erase(resource);
        if (document.missing) document.missing->erase(resource);
      }
    }
  }

  bool names_any_of(const std::string& group) const {
    const auto found = named_->lower_bound(group);
    return found != named_->end() && found->starts_with(group);
  }

  void compare(Document& document, const Resources& served) {
    if (!document.missing) {
      document.missing = named_;
      std::erase_if(*document.missing, [&, group = group_of(looked_at_)](const std::string& resource) {
        return !resource.starts_with(group) || served.contains(resource) || used_.contains(resource);
      });
    }
    auto added = *document.missing;
    std::erase_if(added, [&](const std::string& resource) { return !served.contains(resource); });
    document.is_confirmed = std::exchange(document.added, added) == added;
    if (document.is_confirmed) return;
    document.added_at = document.looked.time;
    document.wait = settings_.stuck_after;
  }

  std::optional<Resources> named_;  // by the pod's roles, once they have been asked for
  Resources used_;
  std::map<std::string, Document> open_;  // by path
  std::set<std::string> complete_;        // They lack nothing that is named.
  CallId look_ = 0;                       // one at a time
  std::string looked_at_;
};

}  // namespace

DetectorPointer detect_added_kind(Observations& seen) { return std::make_unique<AddedKind>(seen); }

}  // namespace leasekeeper
