#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "field/sandbox.h"
#include "support/growing_file.h"

namespace leasekeeper::field {

// A pod, and a thread that does for it what the kubelet does: the order of start and stop, the postStart
// hook, the liveness probe, and restarts with a back-off.
class Pod {
 public:
  // `binary` is the keeper's, if the spec has one.
  Pod(Stage& stage, Json spec, std::string binary, int api_port);

  const std::string& address() const { return sandbox_->address(); }
  std::string log() const;
  std::string failure();  // of this rig

  bool runs() const { return main_ != 0; }
  Duration uptime() const;
  bool is_deleted() const { return deleted_; }
  int restarts() const { return restarts_; }  // exits of either container, but for those caused below

  // Its elector's last word in the log is that it has won, and it is neither paused nor gone.
  bool leads();

  void kill_container();
  void remove() { deleted_ = true; }  // SIGTERM, with the grace period
  void forget_back_off() { forgiven_ = true; }

 private:
  void live(const std::stop_token& stop);
  void tend();
  void start_keeper();
  void start_container();
  void note_exit();
  void probe();
  void stop_container(Time deadline);
  void stop_keeper(Time deadline);
  void note(const std::string& text) const;
  Environment variables(const Json& container) const;
  Time end_of_grace() const;

  Stage& stage_;
  const Json spec_;
  const Json container_spec_ = spec_["containers"].items().at(0);
  const std::string binary_;
  const int api_port_;
  std::optional<Sandbox> sandbox_;
  std::optional<Process> keeper_, container_;

  std::atomic<pid_t> main_ = 0;
  std::atomic<Time> started_ = never;
  std::atomic<int> restarts_ = 0;
  std::atomic<bool> ready_ = false, deleted_ = false, killed_ = false, forgiven_ = false;
  Duration back_off_{};
  Time next_start_ = long_ago;
  Time next_probe_ = never;
  int failed_probes_ = 0;

  std::mutex mutex_;
  std::string failure_;
  std::optional<GrowingFile> log_;
  bool has_won_ = false;
  std::jthread thread_;  // last, so that it ends first
};

}  // namespace leasekeeper::field
