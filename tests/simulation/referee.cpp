#include "simulation/referee.h"

#include <algorithm>

namespace leasekeeper::simulation {
namespace {

bool contains(const std::vector<Term>& terms, const Term& term) {
  return std::find(terms.begin(), terms.end(), term) != terms.end();
}

}  // namespace

void Referee::check() const {
  for (const auto& player : players_) {
    check(player, player.executing(), "'s controller runs in term ");
    check(player, player.leading(), " says that it leads in term ");
  }
}

void Referee::check(const Player& player, const std::optional<Term>& term, const char* what) const {
  if (!on_duty_ || !term || term == current_ || contains(excused_, *term)) return;
  if (identities_are_processes && may_act(term->holder)) return;
  world_.fail(player.name + what + std::to_string(term->number) + ", but the Lease " +
              (current_ ? "went to " + current_->holder : "was released"));
}

bool Referee::may_act(const std::string& identity) const {
  const auto is_its = [&](const Term& term) { return term.holder == identity; };
  return !on_duty_ || (current_ && is_its(*current_)) ||
         std::any_of(excused_.begin(), excused_.end(), is_its);
}

void Referee::check_write_of(const std::string& leader) const {
  if (!may_act(leader)) world_.fail("a write of " + leader + " arrives after its term");
}

void Referee::check_abandoned_write_of(const std::string& leader, Duration under_way, Duration grace) const {
  if (under_way < grace * 99 / 100 && !ever_tampered_) check_write_of(leader);
}

LeaseReply Referee::write(const LeaseWrite& write, const Writer& writer) {
  auto reply = server_.write(write);
  // A write that leaves renewTime alone is about annotations, and claims nothing.
  if (!reply.record || (write.base && write.base->renew_time == write.renew_time)) return reply;

  const auto term = write.holder.empty() ? std::nullopt : std::optional(term_of(*reply.record));
  if (term != current_) {
    if (current_ && tampered_ && (!writer.is_keeper || !contains(writer.seen, *current_))) {
      excused_.push_back(*current_);
    }
    if (on_duty_ && current_ && term && writer.is_keeper && !tampered_ && world_.now() < expiry_ &&
        !(identities_are_processes && may_act(term->holder))) {
      world_.fail(write.holder + " took the Lease before it had expired");
    }
    terms_ += term ? 1 : 0;
    current_ = term;
    check();
  }
  tampered_ = false;
  expiry_ = world_.now() + std::chrono::duration_cast<Duration>(write.duration / (1 + Clock::most_drift));
  return reply;
}

}  // namespace leasekeeper::simulation
