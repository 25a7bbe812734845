#include "soak/world.h"

#include <algorithm>
#include <future>
#include <list>

#include "soak/faults.h"
#include "support/files.h"
#include "support/growing_file.h"
#include "support/operator.h"

namespace leasekeeper::soak {
namespace {

using namespace support;

constexpr Duration tick = 20ms;
constexpr Duration sample_interval = 1s;
constexpr int most_faults_at_once = 3;

// All that is random about one fault. It is drawn without a look at the world, so the seed alone decides it.
struct Draw {
  const Fault* fault;
  Duration delay;
  Duration length;
  Duration severity;
  bool at_leader;
  std::uint64_t pick;
};

// Deals every kind of fault once before any comes again.
class Deck {
 public:
  explicit Deck(const Plan& plan) {
    std::seed_seq seeds{plan.seed, plan.world};
    random_.seed(seeds);
  }

  std::vector<Draw> deal(int most) {
    std::vector<Draw> hand;
    const auto size = std::min<std::size_t>(1 + random_() % most_faults_at_once, most);
    while (hand.size() < size) {
      if (cards_.empty()) shuffle();
      const Fault* fault = cards_.back();
      if (std::any_of(hand.begin(), hand.end(), [&](const Draw& other) {
            return (fault->continues_controller && other.fault->holds_up_shim) ||
                   (fault->holds_up_shim && other.fault->continues_controller);
          })) {
        break;
      }
      cards_.pop_back();
      hand.push_back({.fault = fault,
                      .delay = between(random_, 500ms, 3s),
                      .length = length(),
                      .severity = between(random_, 200ms, 1500ms),
                      .at_leader = random_() % 4 != 0,
                      .pick = random_()});
    }
    return hand;
  }

 private:
  void shuffle() {
    for (const auto& fault : world_faults()) {
      cards_.insert(cards_.begin() + static_cast<int>(random_() % (cards_.size() + 1)), &fault);
    }
  }

  // Too short to excuse anything, ending around the deadline and the expiry, or well past both.
  Duration length() {
    switch (random_() % 3) {
      case 0: return between(random_, 100ms, 1s);
      case 1: return between(random_, timings.renew_deadline - 1s, timings.lease_duration + 500ms);
      default: return between(random_, timings.lease_duration, 2 * timings.lease_duration);
    }
  }

  Random random_;
  std::vector<const Fault*> cards_;
};

class World {
 public:
  World(Cluster& cluster, const Plan& plan, Progress& progress)
      : cluster_(cluster), plan_(plan), progress_(progress) {}

  WorldResult run() {
    try {
      start();
      Deck deck(plan_);
      bool works = await_work();
      while (works && inflicted_ < plan_.faults) {
        play(deck.deal(plan_.faults - inflicted_));
        works = await_work();
      }
      if (works) call_the_roll();
    } catch (const std::exception& error) {
      result_.errors.push_back({error.what(), {now(), now()}});
    }
    result_.end = now();
    result_.disturbances = journal_.read();
    return std::move(result_);
  }

 private:
  void start() {
    result_.directory = site_.directory();
    if (plan_.proxied) install_widgets(site_);
    for (const auto& [name, form] : {std::pair{"a", Form::sidecar}, std::pair{"b", Form::sidecar},
                                     std::pair{"c", Form::sidecar}, std::pair{"d", Form::wrapper}}) {
      const bool is_hooked = plan_.proxied && name == std::string_view("c");
      members_.push_back(is_hooked ? make_hooked_keeper(site_, name, plan_.binary)
                                   : make_keeper(site_, name, form, plan_.binary, plan_.proxied));
    }
    members_.push_back(make_scheduler(site_));
    tokens_.rotate(site_, everybody());
    followed_ = {members_.front()->find(Part::keeper).pid(), members_.front()->find(Part::shim).pid()};
    ++progress_.worlds_started;
  }

  std::vector<Member*> everybody() const {
    std::vector<Member*> all;
    all.reserve(members_.size());
    for (const auto& member : members_) all.push_back(member.get());
    return all;
  }

  Member* leader() const {
    const auto all = everybody();
    return *std::find_if(all.begin(), all.end(),
                         [this](Member* member) { return member->name() == result_.history.last_worker(); });
  }

  // The first member is the one whose memory is followed, and the last is client-go.
  std::vector<Member*> choose_victims(const Draw& draw) const {
    using enum Fault::Aim;
    auto all = everybody();
    const auto aim = draw.fault->aim;
    if (aim == every_keeper) all.pop_back();
    if (aim == every_keeper || aim == every_member) return all;
    if (aim == mortal) all.erase(all.begin());
    const bool may_hit_leader = std::count(all.begin(), all.end(), this->leader()) > 0;
    const bool at_leader = aim == Fault::Aim::leader || (draw.at_leader && may_hit_leader);
    return {at_leader ? this->leader() : all[draw.pick % all.size()]};
  }

  void inflict(const Draw& draw, const std::vector<Member*>& victims) {
    const Time began = now();
    const auto effect = draw.fault->inflict({cluster_, site_, tokens_, victims, draw.length, draw.severity});
    if (!effect) return;
    journal_.add(
        {draw.fault->name, victims.size() > 1 ? everyone : victims[0]->name(), *effect, {began, now()}});
    ++inflicted_;
    ++progress_.faults;
  }

  // Each fault runs on a thread of its own, while this one plays the kubelet.
  void play(std::vector<Draw> hand) {
    std::list<std::future<void>> running;
    for (const Time began = now(); !hand.empty() || !running.empty(); tend()) {
      std::erase_if(hand, [&](const Draw& draw) {
        if (now() < began + draw.delay) return false;
        running.push_back(std::async(std::launch::async, &World::inflict, this, draw, choose_victims(draw)));
        return true;
      });
      running.remove_if([](std::future<void>& fault) {
        if (fault.wait_for(0s) != std::future_status::ready) return false;
        fault.get();
        return true;
      });
    }
  }

  // Gives up only when the checker is sure to call it a failure to recover.
  bool await_work() {
    for (const Time since = now(); result_.history.last_work() < since + 10 * tick; tend()) {
      if (now() - std::max(since, cluster_.calm_since()) > recovery_limit + 1s) return false;
      // The control plane's faults may never leave that much calm.
      if (now() - since > 4 * recovery_limit)
        throw std::runtime_error("no controller has worked for three minutes");
    }
    return true;
  }

  // A standby that the faults have left unable to lead would otherwise go unnoticed.
  void call_the_roll() {
    followed_.reset();
    for (std::size_t left = members_.size(); left > 1; --left) {
      Member& leaving = *leader();
      const Time began = now();
      ++leaving.held_down;
      leaving.terminate();
      eventually(leaving.name() + " has exited", [&] { return !leaving.is_up(); });
      journal_.add({roll_call, leaving.name(), Effect::controller, {began, now()}});
      if (!await_work()) return;
    }
  }

  void tend() {
    sleep_for(tick);
    for (const auto& member : members_) member->tend();
    for (const auto& line : record_.new_lines()) result_.history.add(parse_entry(line));
    if (!followed_ || now() < next_sample_) return;
    next_sample_ = now() + sample_interval;
    // In proxy mode, a keeper that is stopped for long is replaced.
    if (alive(followed_->first)) result_.keeper.sample(followed_->first);
    // A machine that stalls at a deadline can make the backstop kill even this shim.
    if (alive(followed_->second)) result_.shim.sample(followed_->second);
  }

  Cluster& cluster_;
  const Plan& plan_;
  Progress& progress_;
  Site site_{cluster_.api(), {.timings = timings}};
  GrowingFile record_{site_.record().path()};
  std::vector<std::unique_ptr<Member>> members_;
  Tokens tokens_;
  Journal journal_;
  std::atomic<int> inflicted_ = 0;
  std::optional<std::pair<pid_t, pid_t>> followed_;  // a keeper and its shim
  Time next_sample_ = long_ago;
  WorldResult result_;
};

}  // namespace

WorldResult run_world(Cluster& cluster, const Plan& plan, Progress& progress) {
  return World(cluster, plan, progress).run();
}

}  // namespace leasekeeper::soak
