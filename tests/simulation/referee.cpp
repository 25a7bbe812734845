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
  world_.fail(player.name + what + std::to_string(term->number) + ", but the Lease " +
              (current_ ? "went to " + current_->holder : "was released"));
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
    if (on_duty_ && current_ && term && writer.is_keeper && !tampered_ && world_.now() < expiry_) {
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
