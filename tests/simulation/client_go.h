#pragma once

#include "simulation/keeper.h"

namespace leasekeeper::simulation {

std::string as_client_go_sees(const LeaseRecord& record);
LeaseWrite client_go_write(const Stored& base, const std::string& identity, const std::string& holder,
                           Duration duration, const std::string& time);

// A model of client-go's elector, for a candidate that shares the Lease.
class ClientGo {
 public:
  ClientGo(World& world, Api& api, const Timings& timings);

  bool leads() const { return renewed_at_ && clock_.now() < *renewed_at_ + timings_.renew_deadline; }
  void quit();  // releases the Lease if it leads, and campaigns no more

  Line line;
  bool counts_own_duration = false;  // as it did before v0.27, and as the Java, C# and Python electors do

 private:
  void attempt();
  void on_read(const LeaseReply& reply);
  void write(const Stored& base, const std::string& holder, Duration duration);

  World& world_;
  Api& api_;
  const Timings& timings_;
  const Clock clock_;
  const Calendar calendar_;
  std::string identity_ = "client-go";
  std::optional<Time> renewed_at_;
  std::string observed_;
  Time observed_at_;
  int attempt_ = 0;
  bool quit_ = false;
};

}  // namespace leasekeeper::simulation
