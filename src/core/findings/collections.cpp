#include "core/findings/collections.h"

namespace leasekeeper {
namespace {

using Note = WatchNote::Kind;

// client-go's reflector waits for up to 1.6 s after a setback, twice as long after each further one, and a
// minute at most. It starts afresh after two minutes with none.
constexpr Duration first_back_off = 1600ms;
constexpr Duration longest_back_off = 1min;
constexpr Duration back_off_memory = 2min;
constexpr int setbacks_for_longest = 7;
constexpr Duration time_to_ask = 2s;

constexpr Duration very_short_watch = 1s;

void on_call_over(Collection& collection, const WatchNote& note) {
  if (note.kind == Note::failed || note.kind == Note::ended) {
    const bool afresh = note.at > collection.setback_at + back_off_memory + longest_back_off;
    collection.setbacks = std::min(afresh ? 1 : collection.setbacks + 1, setbacks_for_longest);
    collection.setback_at = note.at;
  }
  const bool by_server = note.kind == Note::ended || note.kind == Note::timed_out;
  if (note.kind == Note::listed ||
      (by_server && (note.lasted >= very_short_watch || collection.blind_since == never)))
    collection.blind_since = note.at;
  if (!collection.calls.empty()) return;
  collection.left_at = note.at;
  if (note.kind == Note::closed) collection.watches = 0;
}

// "/apis/GROUP/VERSION/REST" without its version.
std::string in_any_version(std::string name) {
  const auto version = name.find('/', std::string_view("/apis/").size());
  return name.starts_with("/apis/") && version != name.npos
             ? name.erase(version, name.find('/', version + 1) - version)
             : name;
}

}  // namespace

const Collection* Collections::on_note(const WatchNote& note) {
  auto found = all_.find(note.collection);
  if (found == all_.end()) {
    if (note.kind != Note::watches) return nullptr;
    if (all_.size() >= most) std::erase_if(all_, [](const auto& one) { return one.second.calls.empty(); });
    if (all_.size() >= most) return nullptr;
    found = all_.try_emplace(note.collection).first;
  }

  auto& collection = found->second;
  if (note.kind == Note::watches) {
    if (collection.calls.empty() && note.at - patience(collection) > collection.left_at)
      collection.watches = 0;
    if (collection.watches++ == 0) collection.wanted_since = note.at;
    first_watch_at_ = std::min(first_watch_at_, note.at);
  }
  if (note.begins()) collection.calls.push_back(note.call);
  if (std::ranges::find(collection.calls, note.call) == collection.calls.end()) return nullptr;
  if (note.ends()) {
    std::erase(collection.calls, note.call);
    on_call_over(collection, note);
  }
  return &collection;
}

void Collections::forget_call(Time now, const std::string& name, std::uint64_t call) {
  auto& collection = all_[name];
  std::erase(collection.calls, call);
  collection.left_at = now;
}

bool Collections::is_lasting(const Collection& collection, Time now) const {
  return collection.wanted_since <= first_watch_at_ + settings_.checks.start_timeout ||
         collection.wanted_since + 2 * settings_.stuck_after <= now;
}

bool Collections::is_watched_in_another_version(const std::string& name) const {
  const auto resource = in_any_version(name);
  return std::ranges::any_of(all_, [&](const auto& other) {
    return !other.second.calls.empty() && in_any_version(other.first) == resource && other.first != name;
  });
}

Duration Collections::patience(const Collection& collection) const {
  const Duration back_off = std::min(first_back_off * (1 << collection.setbacks) / 2, longest_back_off);
  return std::max(settings_.stuck_after, back_off + time_to_ask);
}

std::string describe_collection(const std::string& collection) {
  constexpr std::string_view namespaces = "/namespaces/";
  const auto path = collection.substr(0, collection.find('?'));
  const auto slash = path.rfind('/');
  std::string text = path.substr(slash + 1);
  if (const auto found = path.find(namespaces); found != std::string::npos)
    text += " in " + path.substr(0, slash).substr(std::min(found + namespaces.size(), slash));
  return path == collection ? text : text + " (" + collection.substr(path.size() + 1) + ")";
}

}  // namespace leasekeeper
