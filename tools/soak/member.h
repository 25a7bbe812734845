#pragma once

#include <atomic>
#include <memory>
#include <string>

#include "support/replica.h"

namespace leasekeeper::soak {

enum class Part { keeper, shim, controller };

inline const support::Words keeper_flags = {"--probe-interval", "1s",   "--stop-timeout", "1s",
                                            "--slow-latency",   "500ms"};

pid_t first_child(pid_t parent);  // 0 if there is none

// A process, held by a descriptor, so that a signal cannot reach a stranger that was given its PID.
class Handle {
 public:
  explicit Handle(pid_t pid = 0);

  explicit operator bool() const { return bool(fd_); }
  pid_t pid() const { return pid_; }
  bool signal(int number) const;  // false once it has gone

 private:
  pid_t pid_;
  Fd fd_;
};

// One replica, and the kubelet that starts its processes again. Any thread may use it, but only the one that
// made it may call tend(), since processes die with the thread that started them.
class Member {
 public:
  explicit Member(std::string name) : name_(std::move(name)) {}
  virtual ~Member() = default;

  const std::string& name() const { return name_; }

  virtual void tend() = 0;
  virtual bool is_up() = 0;
  virtual Handle find(Part part) = 0;  // empty if there is no such process just now
  virtual void terminate() = 0;        // as when its pod is deleted
  virtual void use_token(const std::string& token) = 0;
  virtual bool outlives_keeper() const = 0;  // whether its controller does
  virtual bool runs_elector() const = 0;     // whether its controller does
  virtual bool is_named(const std::string& identity) = 0;
  virtual support::Proxy& proxy() = 0;

  std::atomic<int> held_down = 0;       // while this is above zero, nothing is started again
  std::atomic<int> network_faults = 0;  // the last of them to end heals the proxy

 private:
  std::string name_;
};

// tend() throws if a keeper or a shim has crashed.
std::unique_ptr<Member> make_keeper(support::Site& site, const std::string& name, support::Form form,
                                    const std::string& binary, bool proxied);

std::unique_ptr<Member> make_hooked_keeper(support::Site& site, const std::string& name,
                                           const std::string& binary);

// kube-scheduler keeps no record of work, so tend() writes one from its log and its state.
std::unique_ptr<Member> make_scheduler(support::Site& site);

}  // namespace leasekeeper::soak
