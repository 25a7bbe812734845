#include "simulation/keeper.h"

#include <charconv>

namespace leasekeeper::simulation {

Calendar make_calendar(World& world, const Clock& clock) {
  const auto format = [&world](Time) {
    const auto fixed_width = [](std::int64_t number) {
      return std::to_string(10'000'000'000 + number).substr(1);
    };
    return fixed_width(world.now() / 1ms) + "/" + fixed_width(world.now() % 1ms / 1ns) +
           std::to_string(world.below(10'000'000));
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
      alarm_(world, clock, [this] { process.bind([this] { handle(Tick{}); })(); }),
      early_alarm_(world, clock, [this] { tick_early(); }) {}

void Keeper::boot(Settings settings, const Event& first) {
  ++life_;
  settings.identity = settings.identity_is_fixed ? name_ : name_ + "_" + std::to_string(life_);
  settings.revision = revision;
  if (settings.policy().has_relay) settings.timings = {};  // It learns the controller's.
  replica_.emplace(std::move(settings), make_calendar(world_, clock_), world_.below(1U << 31U));
  handle(first);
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
  // Early by more than the clock drifts, since a pause ends by the calendar.
  const Time early = replica_->wake() - (replica_->wake() - clock_.now()) / 100 - 1us;
  if (world_.checks_wakeups)
    early_alarm_.set(replica_->wake() < never && early > clock_.now() ? early : never);
}

// Anything that the core does before the time that it asked for, it would otherwise have done late.
void Keeper::tick_early() {
  if (!replica_ || process.stopped() || clock_.now() >= replica_->wake()) return;
  const auto& actions = replica_->step(clock_.now(), Tick{});
  if (!actions.empty())
    world_.fail(name_ + "'s keeper lost a wake-up for action " + std::to_string(actions.front().index()));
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

void Keeper::perform(const Probe& probe) {
  under_way_.emplace(probe.id, nullptr);
  process.post(1ms, [this, probe] { ask_controller(probe); });
}

void Keeper::perform(const Call& call) {
  ++calls;
  auto done = expect_answer(call.id, call.timeout, Outcome::failed);
  if (World::tracing() && call.target == Target::lease) {
    world_.note(name_, "call " + std::to_string(call.id) + (call.write ? " writes" : " reads"));
  }
  if (call.write && api_.admission_hangs()) return;
  line_.call(call.write && !call.write->dry_run, call.fresh_connection, service(call), std::move(done));
}

void Keeper::ask_controller(const Probe& probe) {
  if (!forget(probe.id)) return;
  const auto hung_for = listener_.controller_hung_for();
  const bool passes = hung_for && (probe.kind == Probe::Kind::metrics || *hung_for == 0s);
  handle(ProbeResult{probe.id,
                     passes ? std::nullopt : std::optional("no answer"),
                     {.longest_work_item = hung_for.value_or(0s), .busy_queues = busy_queues()}});
}

std::function<LeaseReply()> Keeper::service(const Call& call) {
  if (call.target == Target::own_lease) return [this] { return api_.own_lease.read(); };
  if (call.target == Target::version || call.target == Target::readiness)
    return [] { return LeaseReply{Outcome::ok}; };
  auto& contest = api_.named(call.lease.name);
  auto& server = call.target == Target::restart_lock ? api_.turn : contest.lease;
  if (!call.write || call.write->dry_run) return [&server] { return server.read(); };
  if (call.target == Target::restart_lock)
    return [&server, write = *call.write] { return server.write(write); };
  ++lease_writes;
  return [&contest, write = *call.write, writer = Referee::Writer{true, seen_}] {
    return contest.referee.write(write, writer);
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
  under_way_[watch.id] = line_.watch(api_.named(watch.lease.name).lease, watch, on_change, std::move(done));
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
  if (std::find(seen_.rbegin(), seen_.rend(), term_of(record)) == seen_.rend())
    seen_.push_back(term_of(record));
}

}  // namespace leasekeeper::simulation
