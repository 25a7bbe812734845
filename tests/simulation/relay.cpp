#include "simulation/relay.h"

#include <utility>

namespace leasekeeper::simulation {
namespace {

constexpr Duration hop = 100us;

}  // namespace

void Relay::call_lease(const std::optional<LeaseWrite>& write, Duration timeout, const Done& done) {
  if (!keeper_.alive()) return world_.after(hop, [done] { done({Outcome::unreachable}, false); });
  const auto id = ++last_id_;
  keeper_.process.post(hop, [this, id, write, timeout, done, sender = controller_] {
    if (sender != controller_) return;
    with_keeper_[id] = {write, done};
    LeaseRequest request{.id = {id}, .lease = {"namespace", "lease"}, .timeout = timeout};
    if (write)
      request.write = {write->holder, write->duration, "", write->base ? write->base->version : 0,
                       write->renew_time};
    keeper_.handle(request);
    keeper_.process.post(timeout, [this, id] { drop(id); });
  });
}

void Relay::drop(std::uint64_t request) {
  if (with_keeper_.erase(request) > 0) keeper_.handle(LeaseRequestGone{{request}});
}

void Relay::on_controller_gone() {
  ++controller_;
  for (const auto& waiting : with_keeper_) {
    keeper_.process.post(hop, [this, id = waiting.first] { drop(id); });
  }
}

void Relay::perform(const Action& action) {
  if (const auto* chosen = std::get_if<ProtectedLease>(&action)) remembered = *chosen;
  if (const auto* response = std::get_if<Respond>(&action)) respond(*response);
  if (const auto* gate = std::get_if<WriteGate>(&action)) {
    gate_ = *gate;
    abort_alarm_.set(gate_.abort_at);
    report_if_drained();
  }
}

void Relay::respond(const Respond& respond) {
  const auto found = with_keeper_.extract(respond.id.session);
  if (!found) return;
  const Request& request = found.mapped();
  LeaseReply reply{Outcome::conflict};
  if (const auto& lease = respond.lease) {
    reply = {Outcome::ok, lease->base.value_or(LeaseRecord{})};
    reply.record->holder = lease->holder;
    reply.record->duration = lease->duration;
    reply.record->term = lease->term;
    reply.record->renew_time = lease->renew_time;
  } else if (respond.conflict.empty() && request.write && !admits_writes()) {
    reply = {Outcome::failed};
  } else if (respond.conflict.empty()) {
    return line_.call(
        request.write.has_value(), true,
        [this, write = request.write] { return write ? api_.referee.write(*write, {}) : api_.lease.read(); },
        [this, done = request.done, life = keeper_.life()](const LeaseReply& answer) {
          if (life == keeper_.life()) keeper_.process.post(hop, [done, answer] { done(answer, true); });
        });
  }
  world_.after(hop, [done = request.done, reply] { done(reply, false); });
}

// One that is given up never arrives. That it may after all is a stated limit.
void Relay::write_as(const std::string& leader, const Task& done) {
  if (!keeper_.alive()) return world_.after(hop, done);
  keeper_.process.post(hop, [this, leader, done, sender = controller_] {
    if (sender != controller_) return;
    if (!admits_writes()) return done();
    const auto id = ++last_id_;
    in_flight_[id] = done;
    const auto arrive = [this, id, leader] {
      if (in_flight_.contains(id)) api_.referee.check_write_of(leader);
      return LeaseReply{Outcome::ok};
    };
    const auto answered = keeper_.process.bind([this, id] { land(id); });
    line_.call(false, true, arrive, [answered](const LeaseReply&) { answered(); });
    world_.after(75s, answered);
  });
}

void Relay::land(std::uint64_t write) {
  if (const auto found = in_flight_.extract(write)) world_.after(hop, found.mapped());
  report_if_drained();
}

void Relay::give_up_writes() {
  while (!in_flight_.empty()) land(in_flight_.begin()->first);
}

void Relay::report_if_drained() {
  if (gate_.drain == 0 || !in_flight_.empty() || std::exchange(drained_, gate_.drain) == gate_.drain) return;
  keeper_.process.post(hop, [this, drain = drained_] { keeper_.handle(WritesDrained{drain}); });
}

void Relay::on_keeper_death() {
  gate_ = {};
  drained_ = 0;
  give_up_writes();
  for (const auto& waiting : std::exchange(with_keeper_, {})) {
    world_.after(hop, [done = waiting.second.done] { done({Outcome::failed}, false); });
  }
}

}  // namespace leasekeeper::simulation
