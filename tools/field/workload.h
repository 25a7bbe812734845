#pragma once

#include <list>

#include "field/pod.h"
#include "field/program.h"

namespace leasekeeper::field {

// One program at work: its pods, its job, and a count of what goes wrong.
class Workload final : public Replicas {
 public:
  // With no binary it is stock. The pods reach the API server at `api_port` of the node's address.
  Workload(const Api& api, const Program& program, const std::string& binary, int api_port);
  ~Workload() override { job_.reset(); }  // Its servers may ask for the pods.
  void start();

  const Program& program() const { return stage_.program(); }
  Stage& stage() { return stage_; }
  Job& job() { return *job_; }

  Words addresses() override;
  bool logged(const std::string& text) override;

  Pod& leader();  // or the only pod
  void replace(Pod& pod);
  void replace_all();
  void forget_back_off();
  bool serves();
  bool is_steady();  // each pod has run for a while, and one leads if there is an election

  // Each is the total so far.
  int restarts();
  Duration unserved() const { return unserved_; }
  Duration overlap() const { return overlap_; }

 private:
  std::vector<Pod*> pods();  // deleted ones too
  void add_pod();
  int leaders();

  Stage stage_;
  std::unique_ptr<Job> job_;
  const std::string binary_;
  const Json spec_;
  const int api_port_;
  std::mutex mutex_;
  std::list<std::unique_ptr<Pod>> pods_;
  std::atomic<Duration> unserved_{}, overlap_{};
  std::jthread service_check_, election_check_;  // last, so that they end first
};

// Adds to `total` the time between any two looks in a row at which the condition holds.
[[nodiscard]] std::jthread time_while(std::atomic<Duration>& total, Duration period,
                                      const Condition& condition);

}  // namespace leasekeeper::field
