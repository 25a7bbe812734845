#include "simulation/proxied_controller.h"

#include <utility>

#include "simulation/client_go.h"

namespace leasekeeper::simulation {

void ProxiedController::start(std::string identity) {
  ++process_;
  state_ = {.identity = std::move(identity)};
  world_.after(world_.between(1ms, 500ms), in_process([this] { acquire(); }));
}

Task ProxiedController::in_process(Task task) {
  return [this, process = process_, task = std::move(task)] {
    if (process != process_ || !shim_.controller_lives()) return;
    shim_.executing() ? task() : state_.held.push_back(task);
  };
}

void ProxiedController::on_thaw() {
  for (auto& task : std::exchange(state_.held, {})) world_.after(0s, in_process(std::move(task)));
}

// The election

void ProxiedController::acquire() {
  if (state_.stopping || (kind.campaigns_once && state_.round > 0)) return;
  try_acquire_or_renew([this](bool succeeded) {
    if (state_.stopping) return;
    const auto period = timings_.retry_period;
    if (!succeeded)
      return world_.after(world_.between(period, period * 22 / 10), in_process([this] { acquire(); }));
    state_.leads = true;
    shim_.check_with_referee();
    work();
    begin_round();
  });
}

void ProxiedController::begin_round() {
  const int round = ++state_.round;
  round_began_at = world_.now();
  world_.after(timings_.renew_deadline, in_process([this, round] {
                 if (round != state_.round || !state_.leads) return;
                 world_.note(state_.identity, "leader election lost");
                 ++lost_elections;
                 state_.leads = false;
                 kind.exits_on_loss ? shim_.crash_controller() : acquire();
               }));
  renew(round);
}

void ProxiedController::renew(int round) {
  if (round != state_.round || !state_.leads) return;
  try_acquire_or_renew([this, round](bool succeeded) {
    if (succeeded) ++state_.round;
    world_.after(timings_.retry_period,
                 in_process([this, round, succeeded] { succeeded ? begin_round() : renew(round); }));
  });
}

void ProxiedController::try_acquire_or_renew(const Result& result) {
  if (!state_.seen || state_.seen->holder != state_.identity || !lease_is_valid())
    return read_then_write(result);
  write(state_.identity, timings_.lease_duration,
        [this, result](bool succeeded) { succeeded ? result(true) : read_then_write(result); });
}

void ProxiedController::read_then_write(const Result& result) {
  request(std::nullopt, [this, result](const LeaseReply& reply, bool) {
    if (reply.outcome == Outcome::not_found) state_.seen.reset();
    if (reply.record) observe(*reply.record);
    const auto& seen = state_.seen;
    const bool taken = seen && !seen->holder.empty() && seen->holder != state_.identity && lease_is_valid();
    const bool answered = reply.record || reply.outcome == Outcome::not_found;
    if (!answered || taken || (state_.stopping && !state_.leads)) return result(false);
    write(state_.identity, timings_.lease_duration, result);
  });
}

void ProxiedController::write(const std::string& holder, Duration duration, const Result& result) {
  request(client_go_write(state_.seen, state_.identity, holder, duration, calendar_.format(clock_.now())),
          [this, result](const LeaseReply& reply, bool passed_on) {
            if (reply.record) {
              observe(*reply.record);
              state_.term = passed_on ? std::nullopt : std::optional(term_of(*reply.record));
            }
            result(reply.record.has_value());
          });
}

void ProxiedController::request(const std::optional<LeaseWrite>& write, const Relay::Done& done) {
  const Duration timeout = std::max<Duration>(1s, timings_.renew_deadline / 2);
  const auto once = [this, done, process = process_, over = std::make_shared<bool>()](const LeaseReply& reply,
                                                                                      bool passed_on) {
    if (process == process_ && !std::exchange(*over, true)) in_process([=] { done(reply, passed_on); })();
  };
  relay_.call_lease({kind.lease, write, timeout, kind.names_itself}, once);
  world_.after(timeout, [once] { once({Outcome::failed}, false); });
}

void ProxiedController::observe(const LeaseRecord& record) {
  if (std::exchange(state_.observed, as_client_go_sees(record)) != as_client_go_sees(record))
    state_.observed_at = clock_.now();
  state_.seen = record;
}

// The work

void ProxiedController::work() {
  if (!state_.leads) return;
  const auto next = in_process([this] {
    world_.after(world_.between(0s, 2 * timings_.retry_period), in_process([this] { work(); }));
  });
  if (!protected_term()) return next();
  relay_.write_as(kind.lease, state_.identity, next);
}

void ProxiedController::on_stop_signal() {
  in_process([this] {
    state_.stopping = true;
    if (releases_on_stop) release();  // with no wait for a write that it has cancelled
  })();
}

void ProxiedController::resign(const std::string& successor) {
  state_.leads = false;
  write(successor, timings_.lease_duration, [this](bool succeeded) {
    failed_resignations += succeeded ? 0 : 1;
    world_.after(timings_.lease_duration, in_process([this] { acquire(); }));
  });
}

void ProxiedController::release() {
  if (std::exchange(state_.leads, false)) write("", released_duration, [](bool) {});
}

}  // namespace leasekeeper::simulation
