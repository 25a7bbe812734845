#include "simulation/client_go.h"

namespace leasekeeper::simulation {

// It compares records as JSON, in which times have whole seconds.
std::string as_client_go_sees(const LeaseRecord& record) {
  return record.holder + " " + std::to_string(std::stoll("0" + record.renew_time) / 1000) + " " +
         std::to_string(record.term) + " " + format_duration(record.duration);
}

LeaseWrite client_go_write(const Stored& base, const std::string& identity, const std::string& holder,
                           Duration duration, const std::string& time) {
  const bool ours = base && base->holder == identity;
  return {.base = base,
          .holder = holder,
          .duration = duration,
          .term = base ? base->term + (ours ? 0 : 1) : 0,
          .renew_time = time,
          .acquire_time = ours ? base->acquire_time : time,
          .annotations = base ? base->annotations : Annotations{}};
}

ClientGo::ClientGo(World& world, Api& api, const Timings& timings)
    : line(world),
      world_(world),
      api_(api),
      timings_(timings),
      clock_(world),
      calendar_(make_calendar(world, clock_)) {
  attempt();
}

void ClientGo::quit() {
  quit_ = true;
  ++attempt_;
  if (leads()) write(api_.lease.lease(), "", released_duration);
  renewed_at_.reset();
}

// Each attempt abandons the one before. A holder that misses its deadline exits, and comes back renamed.
void ClientGo::attempt() {
  if (quit_) return;
  if (renewed_at_ && !leads()) {
    renewed_at_.reset();
    observed_.clear();
    identity_ += "+";
  }
  line.call(
      false, true, [this] { return api_.lease.read(); },
      [this, attempt = ++attempt_](const LeaseReply& reply) {
        if (attempt == attempt_) on_read(reply);
      });
  const auto period = timings_.retry_period;
  world_.after(renewed_at_ ? period : world_.between(period, period * 22 / 10), [this] { attempt(); });
}

void ClientGo::on_read(const LeaseReply& reply) {
  if (reply.outcome != Outcome::ok && reply.outcome != Outcome::not_found) return;
  if (const auto& record = reply.record) {
    const auto observed = as_client_go_sees(*record);
    if (observed != observed_) observed_at_ = clock_.now();
    observed_ = observed;
    const bool taken = !record->holder.empty() && record->holder != identity_;
    if (taken &&
        clock_.now() < observed_at_ + (counts_own_duration ? timings_.lease_duration : record->duration))
      return;
  }
  write(reply.record, identity_, timings_.lease_duration);
}

void ClientGo::write(const Stored& base, const std::string& holder, Duration duration) {
  const auto write = client_go_write(base, identity_, holder, duration, calendar_.format(clock_.now()));
  line.call(
      true, true, [this, write] { return api_.referee.write(write, {}); },
      [this, attempt = attempt_, sent = clock_.now()](const LeaseReply& reply) {
        if (attempt == attempt_ && !quit_ && reply.outcome == Outcome::ok) renewed_at_ = sent;
      });
}

}  // namespace leasekeeper::simulation
