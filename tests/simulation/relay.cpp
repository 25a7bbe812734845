#include "simulation/relay.h"

#include <utility>

namespace leasekeeper::simulation {
namespace {

constexpr Duration hop = 100us;

}  // namespace

void Relay::call_lease(const LeaseCall& call, const Done& done) {
  if (absent) return send(call.lease, call.write, [done](const LeaseReply& reply) { done(reply, true); });
  if (!keeper_.alive()) return world_.after(hop, [done] { done({Outcome::unreachable}, false); });
  const auto id = ++last_id_;
  keeper_.process.post(hop, [this, id, call, done, sender = controller_] {
    if (sender != controller_) return;
    LeaseRequest request{.id = {id},
                         .lease = {"namespace", call.lease},
                         .timeout = call.timeout,
                         .from_elector = call.from_elector};
    if (const auto& write = call.write) {
      request.write = {.holder = write->holder,
                       .duration = write->duration,
                       .version = write->base ? write->base->version : 0,
                       .renew_time = write->renew_time,
                       .creates = !write->base};
    }
    if (call.is_opaque) request.write = {.opaque = "it uses coordinated leader election"};
    with_keeper_[id] = {request, call.write, done};
    keeper_.handle(request);
    keeper_.process.post(call.timeout, [this, id] { drop(id); });
  });
}

void Relay::send(const std::string& lease, const std::optional<LeaseWrite>& write,
                 const std::function<void(LeaseReply)>& done) {
  auto& contest = api_.named(lease);
  line_.call(
      write.has_value(), true,
      [&contest, write] { return write ? contest.referee.write(*write, {}) : contest.lease.read(); }, done);
}

void Relay::drop(std::uint64_t request) {
  if (const auto found = with_keeper_.extract(request))
    keeper_.handle(LeaseRequestGone{{request}, found.mapped().asked.lease});
}

void Relay::on_controller_gone() {
  ++controller_;
  for (const auto& waiting : with_keeper_) {
    keeper_.process.post(hop, [this, id = waiting.first] { drop(id); });
  }
}

void Relay::perform(const Action& action) {
  if (const auto* memory = std::get_if<LeaseMemory>(&action)) remembered = *memory;
  if (const auto* response = std::get_if<Respond>(&action)) respond(*response);
  if (const auto* asked = std::get_if<Look>(&action)) look(asked->id);
  if (std::holds_alternative<EndWatch>(action)) ++ended_watches;
  if (const auto* gate = std::get_if<WriteGate>(&action)) {
    gate_ = *gate;
    abort_alarm_.set(gate_.abort_at);
    report_if_drained();
  }
}

void Relay::look(CallId id) {
  const auto done = [this, id, life = keeper_.life()](const LeaseReply& reply) {
    if (life != keeper_.life()) return;
    keeper_.process.post(hop, [this, id, outcome = reply.outcome] {
      keeper_.handle(CollectionSeen{id, outcome, "", collection_changes ? id : 0});
    });
  };
  line_.call(
      false, true, [this] { return LeaseReply{collection_exists ? Outcome::ok : Outcome::not_found}; }, done);
  world_.after(10s, [done] { done({Outcome::failed}); });
}

void Relay::respond(const Respond& respond) {
  const auto found = with_keeper_.extract(respond.id.session);
  if (!found) return;
  Request& request = found.mapped();
  if (!respond.lease && respond.conflict.empty()) {
    if (respond.rebase != 0 && request.write->base) {
      // The stated limit: a process that still leads for another Lease gives this one up as it would with no
      // keeper.
      if (gate_.admit_until != never) unfenced_up_to_[request.asked.lease.name] = last_id_;
      request.write->base->version = respond.rebase;
      request.write->annotations[annotation::reported_by] = "";
    }
    return pass_on(request);
  }

  LeaseReply reply{Outcome::conflict};
  ++(respond.lease ? answered_locally : refused);
  if (const auto& lease = respond.lease) {
    reply = {Outcome::ok, lease->base.value_or(LeaseRecord{})};
    reply.record->holder = lease->holder;
    reply.record->duration = lease->duration;
    reply.record->term = lease->term;
    reply.record->renew_time = lease->renew_time;
  }
  world_.after(hop, [done = request.done, reply] { done(reply, false); });
}

void Relay::pass_on(const Request& request) {
  const auto finish = [this, request, life = keeper_.life(),
                       over = std::make_shared<bool>()](const LeaseReply& reply) {
    if (life != keeper_.life() || std::exchange(*over, true)) return;
    keeper_.process.post(hop, [this, request, reply] {
      const bool is_plain = reply.outcome == Outcome::ok || reply.outcome == Outcome::not_found ||
                            reply.outcome == Outcome::conflict;
      keeper_.handle(LeaseResult{request.asked, is_plain ? reply.outcome : Outcome::failed, reply.record});
      request.done(reply, true);
    });
  };
  if (request.write && !admits_writes()) {
    ++refused;
    return finish({Outcome::failed});
  }
  send(request.asked.lease.name, request.write, finish);
  // A write is seen to its end even if its client has left.
  world_.after(request.write ? 75s : request.asked.timeout, [finish] { finish({Outcome::failed}); });
}

// A write that is given up has left the machine, and arrives all the same.
void Relay::write_as(const std::string& lease, const std::string& leader, const Task& done) {
  if (!keeper_.alive()) return world_.after(hop, done);
  keeper_.process.post(
      hop, [this, &referee = api_.named(lease).referee, lease, leader, done, sender = controller_] {
        if (sender != controller_) return;
        if (!admits_writes()) return done();
        const auto id = ++last_id_;
        in_flight_[id] = done;
        const Duration grace = gate_.abort_at - gate_.admit_until;
        const auto arrive = [this, &referee, id, lease, leader, grace, sent = world_.now()] {
          if (id <= unfenced_up_to_[lease]) return LeaseReply{Outcome::ok};
          late_writes += in_flight_.contains(id) ? 0 : 1;
          in_flight_.contains(id) ? referee.check_write_of(leader)
                                  : referee.check_abandoned_write_of(leader, world_.now() - sent, grace);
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
