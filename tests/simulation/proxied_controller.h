#pragma once

#include "simulation/relay.h"
#include "simulation/shim.h"

namespace leasekeeper::simulation {

// One process of a controller behind the relay, with a model of client-go's elector. Its timers run on while
// it is paused, so a pause inside a round of renewal makes it exit.
class ProxiedController {
 public:
  ProxiedController(World& world, const Clock& clock, Shim& shim, Relay& relay, const Timings& timings)
      : world_(world), clock_(clock), shim_(shim), relay_(relay), timings_(timings) {}

  void start(std::string identity);
  void on_thaw();
  void on_stop_signal();

  bool leads() const { return state_.leads && shim_.controller_lives(); }
  // While it leads on the keeper's word. On the API server's own, it is a stock controller.
  std::optional<Term> protected_term() const { return leads() ? state_.term : std::nullopt; }

  bool releases_on_stop = false;
  int lost_elections = 0;

 private:
  using Result = std::function<void(bool succeeded)>;

  struct State {
    std::string identity;
    Stored seen;
    std::string observed;
    Time observed_at;
    bool leads = false;
    bool stopping = false;
    std::optional<Term> term;
    int round = 0;
    std::vector<Task> held;  // while it is paused
  };

  void acquire();
  void begin_round();
  void renew(int round);
  void try_acquire_or_renew(const Result& result);
  void read_then_write(const Result& result);
  void write(const std::string& holder, Duration duration, const Result& result);
  void request(const std::optional<LeaseWrite>& write, const Relay::Done& done);
  void observe(const LeaseRecord& record);
  bool lease_is_valid() const { return clock_.now() < state_.observed_at + state_.seen->duration; }
  void work();
  void release();
  Task in_process(Task task);

  World& world_;
  const Clock& clock_;
  const Calendar calendar_ = make_calendar(world_, clock_);
  Shim& shim_;
  Relay& relay_;
  const Timings& timings_;
  int process_ = 0;
  State state_;
};

}  // namespace leasekeeper::simulation
