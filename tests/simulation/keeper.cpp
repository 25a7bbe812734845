#include "simulation/keeper.h"

#include <charconv>

namespace leasekeeper::simulation {

Calendar make_calendar(World& world, const Clock& clock) {
  const auto format = [&world](Time) {
    return std::to_string(world.now() / 1ms) + "/" + std::to_string(world.below(10'000'000));
  };
  const auto parse = [&world, &clock](std::string_view text) -> std::optional<Time> {
    std::int64_t milliseconds = 0;
    if (std::from_chars(text.begin(), text.end(), milliseconds).ec != std::errc()) return std::nullopt;
    return clock.now() + (milliseconds * 1ms - world.now());
  };
  return {format, parse};
}

Keeper::Keeper(World& world, const Clock& clock, Api& api, Line& line, std::string name, Listener listener)
    : process(world),
      world_(world),
      clock_(clock),
      api_(api),
      line_(line),
      name_(std::move(name)),
      listener_(std::move(listener)),
      alarm_(world, clock, [this] { process.bind([this] { handle(Tick{}); })(); }) {}

void Keeper::boot(Settings settings) {
  ++life_;
  settings.identity = settings.identity_is_fixed ? name_ : name_ + "_" + std::to_string(life_);
  replica_.emplace(std::move(settings), make_calendar(world_, clock_), world_.below(1U << 31U));
  handle(Tick{});
}

void Keeper::kill() {
  if (!replica_) return;
  world_.note(name_, "the keeper is gone");
  ++life_;
  process.die();
  alarm_.set(never);
  while (!under_way_.empty()) forget(under_way_.begin()->first);
  replica_.reset();
  seen_.clear();
  listener_.on_death();
}

void Keeper::handle(const Event& event) {
  if (!replica_) return;
  for (const auto& action : replica_->step(clock_.now(), event)) {
    std::visit([this](const auto& decided) { perform(decided); }, action);
  }
  alarm_.set(replica_->wake());
}

std::optional<Term> Keeper::leading() const {
  return replica_ && status().leading ? replica_->term() : std::nullopt;
}

int Keeper::count(Decision::Kind kind) const { return decisions_.contains(kind) ? decisions_.at(kind) : 0; }

void Keeper::perform(const Decision& decision) {
  ++decisions_[decision.kind];
  if (World::tracing()) world_.note(name_, std::string(name(decision.kind)) + ": " + decision.reason);
}

void Keeper::perform(const Exit&) {
  process.post(0s, [this] { kill(); });
}

void Keeper::perform(const Call& call) {
  if (call.target == Target::health || call.target == Target::ready || call.target == Target::metrics) {
    under_way_.emplace(call.id, nullptr);
    return process.post(1ms, [this, call] { ask_controller(call); });
  }
  auto done = expect_answer(call.id, call.timeout, Outcome::failed);
  if (World::tracing() && call.target == Target::lease) {
    world_.note(name_, "call " + std::to_string(call.id) + (call.write ? " writes" : " reads"));
  }
  line_.call(call.write.has_value(), call.fresh_connection, service(call), std::move(done));
}

void Keeper::ask_controller(const Call& call) {
  if (!forget(call.id)) return;
  const auto hung_for = listener_.controller_hung_for();
  const bool passes = hung_for && (call.target == Target::metrics || *hung_for == 0s);
  handle(Answer{
      call.id, {passes ? Outcome::ok : Outcome::failed}, {.longest_work_item = hung_for.value_or(0s)}});
}

std::function<LeaseReply()> Keeper::service(const Call& call) {
  if (call.target == Target::own_lease) return [this] { return api_.own_lease.read(); };
  if (call.target == Target::version) return [] { return LeaseReply{Outcome::ok}; };
  auto& server = call.target == Target::turn ? api_.turn : api_.lease;
  if (!call.write) return [&server] { return server.read(); };
  if (call.target == Target::turn) return [&server, write = *call.write] { return server.write(write); };
  return [this, write = *call.write, writer = Referee::Writer{true, seen_}] {
    return api_.referee.write(write, writer);
  };
}

void Keeper::perform(const Watch& watch) {
  auto done = expect_answer(watch.id, watch.timeout, Outcome::ok);
  const auto on_change = [this, id = watch.id](const Server::Change& change) {
    process.bind([this, event = WatchEvent{id, change.record, change.deleted}] {
      if (!under_way_.contains(event.id)) return;
      if (!event.deleted) see(event.record);
      handle(event);
    })();
  };
  under_way_[watch.id] = line_.watch(watch, on_change, std::move(done));
}

std::function<void(LeaseReply)> Keeper::expect_answer(CallId id, Duration timeout, Outcome at_timeout) {
  under_way_.emplace(id, nullptr);
  const auto done = [this, id, life = life_](LeaseReply reply) {
    if (life != life_ || !under_way_.contains(id)) return;
    process.bind([this, answer = Answer{id, std::move(reply)}] {
      if (!forget(answer.id)) return;
      if (World::tracing()) {
        world_.note(name_, "call " + std::to_string(answer.id) + " ends in outcome " +
                               std::to_string(static_cast<int>(answer.reply.outcome)));
      }
      if (answer.reply.record) see(*answer.reply.record);
      handle(answer);
    })();
  };
  world_.after(timeout, [done, at_timeout] { done({at_timeout}); });
  return done;
}

bool Keeper::forget(CallId id) {
  const auto call = under_way_.extract(id);
  if (call && call.mapped()) line_.close(*call.mapped());
  return !call.empty();
}

void Keeper::see(const LeaseRecord& record) {
  if (seen_.empty() || seen_.back() != term_of(record)) seen_.push_back(term_of(record));
}

}  // namespace leasekeeper::simulation
