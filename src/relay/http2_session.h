#pragma once

#include <nghttp2/nghttp2.h>

#include <unordered_map>
#include <vector>

#include "relay/exchange.h"
#include "relay/socket.h"

namespace leasekeeper::relay {

// nghttp2 over a socket, and what is the same on both sides: heads, bodies and their flow control. Only a
// stream's window holds a sender back, and the connection's never, so a stream that is not read stalls no
// other.
class Http2Session {
 protected:
  enum class Role { server, client };

  struct Stream {
    std::shared_ptr<Exchange> exchange;
    std::size_t received = 0;  // bytes of its body, since the owner last reset this
    bool sending = false;      // its head has been submitted
    bool deferred = false;     // nghttp2 waits for more of its body
    bool reset = false;
  };

  // A head in nghttp2's form. It points into the texts that it is given.
  struct Fields {
    void add(std::string_view name, std::string_view value);
    void add(const Head& head);

    std::vector<nghttp2_nv> all;
    std::string length;
  };

  Http2Session(Role role, Budget& budget, const std::vector<nghttp2_settings_entry>& settings);
  virtual ~Http2Session() = default;

  // Reads, brings the streams that were noticed up to date, and writes. It returns why the session is over,
  // or nothing.
  std::optional<std::string> exchange_frames(Socket& socket);
  void note(StreamId id);

  virtual void on_head(StreamId id, Head head, bool too_long) = 0;
  virtual void on_data(Exchange& exchange, std::string_view bytes) = 0;
  virtual void on_end(Exchange& exchange) = 0;
  virtual void on_close(StreamId id, const Stream& stream, std::uint32_t error) = 0;
  virtual void update(StreamId id, Stream& stream) = 0;

  static const nghttp2_data_provider* provider_for(const Body& body);  // null if it is over and empty
  void resume(StreamId id, Stream& stream);
  void reset(StreamId id, Stream& stream, nghttp2_error_code error);
  // Lets the peer send as much as makes `window` with what is waiting.
  void open_window(StreamId id, std::size_t window, const Body& waiting);

  nghttp2_session* session() const { return session_.get(); }
  Stream* find(StreamId id);

  std::unordered_map<StreamId, Stream> streams_;
  Time head_began_ = never;  // of one that is not yet whole
  Charge head_size_;
  bool sent_write_ = false;  // a frame of a write has gone to the socket

 private:
  struct Callbacks;

  Body& outgoing(const Stream& stream) const;
  void write_frames(Socket& socket);

  const Role role_;
  const Charge cost_;
  std::unique_ptr<nghttp2_session, void (*)(nghttp2_session*)> session_{nullptr, nghttp2_session_del};
  std::vector<StreamId> noted_;
  Head head_;
  std::size_t head_bytes_ = 0;
  std::string* out_ = nullptr;
};

}  // namespace leasekeeper::relay
