#include "relay/call_notes.h"

#include <algorithm>
#include <utility>

namespace leasekeeper::relay {
namespace {

using Kind = WatchNote::Kind;

constexpr std::size_t longest_error_event = 512;
constexpr std::size_t pile = 32 << 10;  // of events that a client has not read
constexpr std::size_t most_refused_tokens = 64;

// An ERROR event with the code 410, or the Status for a version that is still to come, in JSON or protobuf.
bool says_gone(std::string_view bytes) {
  const auto has = [&](std::string_view word) { return bytes.find(word) != std::string_view::npos; };
  return bytes.size() <= longest_error_event && has("Failure") &&
         ((has("ERROR") && has("Expired")) || has("ResourceVersionTooLarge"));
}

}  // namespace

CollectionTrace::CollectionTrace(RelayNotes& notes, std::uint64_t call, const ApiRequest& request)
    : notes_(notes),
      facts_{.call = call,
             .collection = request.collection,
             .by_informer = request.by_informer,
             .is_watch = request.is_watch(),
             .is_discovery = request.is_discovery,
             .version = request.version,
             .position = request.position},
      timeout_(request.watch_timeout) {
  note(facts_.is_watch ? Kind::watches : Kind::lists);
}

void CollectionTrace::on_response(int status) {
  answered_at_ = now();
  facts_.status = status;
  facts_.is_gone = status == 410;
  facts_.waited = answered_at_ - asked_at_;
  if (facts_.is_watch && (status == 200 || status == 101)) note(Kind::opened);
}

void CollectionTrace::on_data(std::string_view bytes) {
  facts_.bytes += bytes.size();
  in_kernel_ += bytes.size();
  if (!bytes.empty()) facts_.is_gone = facts_.status == 410 || says_gone(bytes);
}

void CollectionTrace::on_client_gone() { note(ending()); }

Kind CollectionTrace::ending() const {
  // A client that is told 410 may hang up before the server does. A WebSocket does not show which side ended
  // it.
  if ((!server_is_done_ && !facts_.is_gone) || facts_.status == 101)
    return facts_.is_watch ? Kind::closed : Kind::failed;
  if (is_broken_) return facts_.is_watch ? Kind::ended : Kind::failed;
  if (!facts_.is_watch) return facts_.status == 200 ? Kind::listed : Kind::failed;
  if (facts_.status != 200) return facts_.status == 410 ? Kind::ended : Kind::failed;
  // To any client but an informer, an end with no error is the timeout that it chose.
  const bool ran_its_time = !facts_.by_informer || now() - answered_at_ >= timeout_ * 3 / 4;
  return timeout_ > 0s && ran_its_time && !facts_.is_gone ? Kind::timed_out : Kind::ended;
}

// In HTTP/2 the client's window shows what it reads. Otherwise the kernel's buffers would hide megabytes.
void CollectionTrace::check_reader(std::size_t waiting, const Socket* own_socket) {
  std::uint64_t taken = facts_.bytes - waiting;
  bool is_waiting = waiting > 0;
  if (own_socket != nullptr && (is_waiting || in_kernel_ >= pile)) {
    in_kernel_ = own_socket->unread_by_peer();
    taken = own_socket->delivered() - in_kernel_;
    is_waiting = in_kernel_ >= pile;
  }
  const bool has_moved = std::exchange(taken_, taken) != taken;
  const bool unread = std::exchange(was_waiting_, is_waiting) && is_waiting && !has_moved;
  if (std::exchange(unread_, unread) != unread) note(unread ? Kind::unread : Kind::read);
}

void CollectionTrace::note(Kind kind) {
  auto& added = notes_.watches.emplace_back(facts_);
  added.kind = kind;
  added.at = now();
  added.lasted = added.at - std::min(answered_at_, added.at);
}

// A sick backend may answer 401 to a good token, so any reply that shows it to be good takes that back.
void RefusedTokens::on_response(RelayNotes& notes, const std::string& hash, int status) {
  const bool accepted = status != 401 && status != 429 && status < 500;
  if (status != 401 && !(accepted && hashes_.erase(hash) > 0)) return;
  if (status == 401 && hashes_.insert(hash).second && hashes_.size() > most_refused_tokens) hashes_ = {hash};

  const auto digest = std::hash<std::string>()(hash);
  auto token = std::ranges::find(notes.tokens, digest, &OldToken::digest);
  if (token == notes.tokens.end()) token = notes.tokens.insert(token, {digest});
  token->refusals = accepted ? 0 : token->refusals + 1;
}

}  // namespace leasekeeper::relay
