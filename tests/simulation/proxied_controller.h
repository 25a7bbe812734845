#pragma once

#include "simulation/relay.h"
#include "simulation/shim.h"

namespace leasekeeper::simulation {

// How a program uses one Lease. The defaults are controller-runtime's.
struct Elector {
  std::string lease = "lease";
  bool names_itself = true;   // in its User-Agent
  bool exits_on_loss = true;  // or else it campaigns again
  bool counts_own_duration = false;
  bool is_heartbeat = false;    // on a Lease of its machine's own, under the machine's name
  bool campaigns_once = false;  // in each process
  bool keeps_name = false;      // across restarts, as one that goes by its pod's name does
};

// One elector of a controller behind the relay, modelled on client-go's. Its timers run on while it is
// paused, so a pause inside a round of renewal makes it lose.
class ProxiedController {
 public:
  ProxiedController(World& world, const Clock& clock, Shim& shim, Relay& relay, const Timings& timings,
                    Elector kind)
      : kind(std::move(kind)), world_(world), clock_(clock), shim_(shim), relay_(relay), timings_(timings) {}

  void start(std::string identity);
  void on_thaw();
  void on_stop_signal();

  bool leads() const { return state_.leads && shim_.controller_lives(); }
  // While it leads on the keeper's word. On the API server's own, it is a stock controller.
  std::optional<Term> protected_term() const { return leads() ? state_.term : std::nullopt; }

  // It stops leading, and gives the Lease to `successor`, or with none releases it. It goes on campaigning.
  void resign(const std::string& successor = "");
  const std::string& identity() const { return state_.identity; }

  const Elector kind;
  bool releases_on_stop = false;
  int failed_resignations = 0;
  int lost_elections = 0;
  Duration round_began_at{};  // by the world's time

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
  bool lease_is_valid() const {
    return clock_.now() <
           state_.observed_at + (kind.counts_own_duration ? timings_.lease_duration : state_.seen->duration);
  }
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
