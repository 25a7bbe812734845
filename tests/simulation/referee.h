#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "simulation/server.h"

namespace leasekeeper::simulation {

// Sees every write and every process as they truly are, and throws when a promise is broken.
class Referee {
 public:
  struct Player {
    std::string name;
    std::function<std::optional<Term>()> executing;  // the term of a controller that can act now
    std::function<std::optional<Term>()> leading;    // the term for which /leader answers 200
  };
  struct Writer {
    bool is_keeper = false;
    std::vector<Term> seen;  // by the time it sent the write
  };

  Referee(World& world, Server& server) : world_(world), server_(server) {}

  void add(Player player) { players_.push_back(std::move(player)); }

  // Promises 1, 3 and 4: nothing of a term acts once the Lease has been released or taken after it.
  void check() const;
  LeaseReply write(const LeaseWrite& write, const Writer& writer);

  // The stated limit: after a deletion or an emptying, whoever never saw the holder may take over at once.
  void note_tampering() { tampered_ = ever_tampered_ = true; }
  void excuse_everything() { on_duty_ = false; }

  // In proxy mode: a leader's write reaches the API server.
  void check_write_of(const std::string& leader) const;
  // The stated limit: one that the relay gave up may still arrive, but only after longer under way than
  // `grace`.
  void check_abandoned_write_of(const std::string& leader, Duration under_way, Duration grace) const;
  // Also in proxy mode: a new term under the same name is the same process, carrying on.
  bool identities_are_processes = false;

  int terms() const { return terms_; }

 private:
  bool may_act(const std::string& identity) const;
  void check(const Player& player, const std::optional<Term>& term, const char* what) const;

  World& world_;
  Server& server_;
  std::vector<Player> players_;
  std::optional<Term> current_;
  Duration expiry_{};
  bool tampered_ = false;
  bool ever_tampered_ = false;
  bool on_duty_ = true;
  std::vector<Term> excused_;
  int terms_ = 0;
};

inline Term term_of(const LeaseRecord& record) { return {record.holder, record.uid, record.term}; }

}  // namespace leasekeeper::simulation
