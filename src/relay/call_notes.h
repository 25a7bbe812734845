#pragma once

#include <set>

#include "core/events.h"
#include "relay/api_request.h"
#include "relay/socket.h"

// What the relay notes of the controller's calls, so that the core can tell whether it is of any use. Nothing
// of an object is kept.
namespace leasekeeper::relay {

// One list or watch of a collection, from its request until the client has had all of it.
class CollectionTrace {
 public:
  CollectionTrace(RelayNotes& notes, std::uint64_t call, const ApiRequest& request);

  void on_response(int status);
  void on_data(std::string_view bytes);
  void on_broken() { is_broken_ = true; }
  void on_server_done() { server_is_done_ = true; }
  void on_client_gone();  // the last

  // For a watch, about twice a second. The relay holds `waiting` bytes of it. `own_socket` is the client's,
  // if that carries nothing else.
  void check_reader(std::size_t waiting, const Socket* own_socket);

 private:
  WatchNote::Kind ending() const;
  void note(WatchNote::Kind kind);

  RelayNotes& notes_;
  WatchNote facts_;  // what every note of this call says
  const Duration timeout_;
  const Time asked_at_ = now();
  Time answered_at_ = never;
  bool is_broken_ = false;
  bool server_is_done_ = false;

  std::uint64_t taken_ = 0;    // by the client, at the last check
  std::size_t in_kernel_ = 0;  // for the client to read; no fewer than there are
  bool was_waiting_ = false;
  bool unread_ = false;
};

// The tokens that were once the pod's, and that the API server now refuses.
class RefusedTokens {
 public:
  bool empty() const { return hashes_.empty(); }
  bool contains(const std::string& hash) const { return hashes_.contains(hash); }
  void on_response(RelayNotes& notes, const std::string& hash, int status);

 private:
  std::set<std::string> hashes_;
};

}  // namespace leasekeeper::relay
