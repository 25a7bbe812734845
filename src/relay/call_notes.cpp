#include "relay/call_notes.h"

#include <algorithm>
#include <utility>

namespace leasekeeper::relay {
namespace {

using Kind = WatchNote::Kind;

constexpr std::size_t longest_error_event = 512;
constexpr std::size_t pile = 32 << 10;  // of events that a client has not read
constexpr std::size_t most_refused_tokens = 64;

// An ERROR event with the code 410, in JSON or protobuf.
bool says_expired(std::string_view bytes) {
  const auto has = [&](std::string_view word) { return bytes.find(word) != std::string_view::npos; };
  return bytes.size() <= longest_error_event && has("ERROR") && has("Failure") && has("Expired");
}

}  // namespace

CollectionTrace::CollectionTrace(RelayNotes& notes, std::uint64_t call, const ApiRequest& request)
    : notes_(notes),
      call_(call),
      collection_(request.collection),
      timeout_(request.watch_timeout),
      is_watch_(request.is_watch()),
      by_informer_(request.by_informer) {
  note(is_watch_ ? Kind::watches : Kind::lists);
}

void CollectionTrace::on_response(int status) {
  status_ = status;
  answered_at_ = now();
}

void CollectionTrace::on_data(std::string_view bytes) {
  bytes_ += bytes.size();
  in_kernel_ += bytes.size();
  expired_ = says_expired(bytes);
}

void CollectionTrace::on_client_gone() { note(ending()); }

Kind CollectionTrace::ending() const {
  // A client that is told 410 may hang up before the server does. A WebSocket does not show which side ended
  // it.
  if ((!server_is_done_ && !expired_) || status_ == 101) return is_watch_ ? Kind::closed : Kind::failed;
  if (is_broken_) return is_watch_ ? Kind::ended : Kind::failed;
  if (!is_watch_) return status_ == 200 ? Kind::listed : Kind::failed;
  if (status_ != 200) return status_ == 410 ? Kind::ended : Kind::failed;
  // To any client but an informer, an end with no error is the timeout that it chose.
  const bool ran_its_time = !by_informer_ || now() - answered_at_ >= timeout_ * 3 / 4;
  return timeout_ > 0s && ran_its_time && !expired_ ? Kind::timed_out : Kind::ended;
}

// In HTTP/2 the client's window shows what it reads. Otherwise the kernel's buffers would hide megabytes.
void CollectionTrace::check_reader(std::size_t waiting, const Socket* own_socket) {
  std::uint64_t taken = bytes_ - waiting;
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
  const Time time = now();
  notes_.watches.push_back(
      {kind, call_, collection_, time, time - std::min(answered_at_, time), bytes_, by_informer_});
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
