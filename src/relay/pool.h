#pragma once

#include <list>

#include "relay/dialler.h"

namespace leasekeeper::relay {

// The relay's connections to the API server, and the requests that wait for one. However many wait, they
// share their attempts to connect, so an outage brings the server no more of those than stock clients would.
class Pool {
 public:
  Pool(Loop& loop, Scheduler& scheduler, Budget& budget, Route route);

  const Route& route() const { return dialler_.route(); }
  void set_route(Route route);

  // `lent`: on a connection that presents the keeper's certificate.
  void send(std::shared_ptr<Exchange> exchange, bool lent);

  void advance();  // gives waiting requests their connections, and dials for those that have none
  void check_limits(Time time);
  void check_alive(Time silent_since);
  void on_new_client();
  void set_server_away(bool away) { server_away_ = away; }

 private:
  struct Waiting {
    std::shared_ptr<Exchange> exchange;
    Time since;
  };

  struct Attempt {
    Time began;
    kube::CallHandle handle;
  };

  // Connections that can stand in for each other.
  struct Lane {
    const bool lent;
    const bool upgrades;           // which need HTTP/1.1
    bool multiplexes = !upgrades;  // by the last handshake
    std::list<std::shared_ptr<Upstream>> connections;
    std::list<Waiting> waiting;
    std::list<Attempt> attempts;

    Time dialled_at = long_ago;
    Duration backoff{};           // zero: the last attempt worked
    Time worked_from = long_ago;  // when the last that did was begun
    Time worked_at = long_ago;    // and when it was done
    bool wants_spare = false;     // to tell a dead connection from a slow path
  };

  void assign(Lane& lane);
  Time next_dial(const Lane& lane) const;
  void dial(Lane& lane);
  void on_dialled(Lane& lane, std::list<Attempt>::iterator attempt, Dialler::Result result);

  Scheduler& scheduler_;
  Budget& budget_;
  Dialler dialler_;
  std::array<Lane, 4> lanes_{{{false, false}, {false, true}, {true, false}, {true, true}}};
  bool server_away_ = false;
  Time timer_at_ = never;
  Timer timer_;
};

}  // namespace leasekeeper::relay
