#pragma once

#include <future>
#include <list>

#include "e2e/e2e.h"
#include "support/operator.h"

// The twin suite. A program runs twice through the same faults, with and without a keeper, and the keeper's
// twin must not do worse.
namespace leasekeeper::support {

// A program that is started again whenever it exits, behind a keeper in proxy mode or by itself.
class TwinPod {
 public:
  TwinPod(Site& site, const std::string& name, const Words& command, bool has_keeper, const Words& flags);

  Proxy& proxy() { return keeper_ ? keeper_->proxy() : *proxy_; }
  const Replica& keeper() const { return *keeper_; }
  int starts() const;
  pid_t pid() const;  // of the latest
  std::string log() const;
  void terminate();  // as when its pod is deleted
  void lose_node();  // It stops without a word.

 private:
  std::string starts_file_;
  std::optional<Replica> keeper_;
  std::optional<Proxy> proxy_;
  std::optional<Process> bare_;
};

// What a program has suffered.
struct Harm {
  int lost_processes = 0;
  int frozen_processes = 0;  // during an outage
  int refused_calls = 0;     // by the relay, other than for an outage
  int invented_records = 0;  // that it read, and that the API server never held
  Duration failover{};       // from the last renewal before a node was lost
  std::string overlaps;
};

class Twin {
 public:
  Twin(bool has_keeper, Timings timings);

  TwinPod& add(const std::string& name, const Words& command, const Words& flags = {});
  TwinPod& add_stock(const std::string& name, const Words& command);  // in both twins
  void await_work(const std::string& name = "");                      // done after this call

  // For every pod.
  void outage(Duration length, void (Proxy::*fault)() = &Proxy::refuse);
  void fail_over(TwinPod& leader);

  Harm harm();

  const bool has_keeper;
  Site site;
  std::list<TwinPod> pods;

 private:
  int invented_records();

  std::string first_version_;
  Harm harm_;
};

struct Twins {
  Harm stock, kept;
};

// Plays both side by side, and fails the case if the keeper's twin has done worse.
Twins play_twins(const Timings& timings, const std::function<void(Twin&)>& play);

}  // namespace leasekeeper::support

// Like REQUIRE, on a twin's own thread.
#define MUST_HOLD(...) \
  (void)((__VA_ARGS__) || (throw std::runtime_error(E2E_DESCRIBE(__LINE__, #__VA_ARGS__)), false))
