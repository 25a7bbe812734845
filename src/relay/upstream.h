#pragma once

#include <array>
#include <deque>
#include <list>

#include "kube/url.h"
#include "relay/route.h"
#include "relay/stream.h"

namespace leasekeeper::relay {

// The relay's connections to the API server. Those that present the keeper's certificate (`lent`) are kept
// apart from those that do not.
class Upstream {
 public:
  using Connected = std::function<void(std::unique_ptr<Stream> stream, std::string error)>;

  Upstream(Loop& loop, Route route);

  const Route& route() const { return route_; }
  const kube::Url& url() const { return url_; }
  void set_route(Route route);

  std::unique_ptr<Stream> take_idle(bool lent);  // null if there is none
  [[nodiscard]] kube::CallHandle connect(bool lent, Connected on_connected);
  void give_back(std::unique_ptr<Stream> stream, bool lent);
  void close_idle_since(Time time);

 private:
  class Attempt;

  void start_waiting_attempts();
  Owned<SSL> start_tls(bool lent) const;

  Loop& loop_;
  kube::HttpClient dialler_;
  Route route_;
  kube::Url url_;
  std::array<Owned<SSL_CTX>, 2> contexts_;
  std::array<std::list<std::unique_ptr<Stream>>, 2> idle_;
  std::deque<std::weak_ptr<Attempt>> waiting_;
  int connecting_ = 0;
};

}  // namespace leasekeeper::relay
