#pragma once

#include <cstddef>
#include <utility>

namespace leasekeeper::relay {

// A share of one of the Budget's totals, which is given back on destruction.
class Charge {
 public:
  explicit Charge(std::size_t& total, std::size_t amount = 0) : total_(total) { set(amount); }
  Charge(const Charge&) = delete;
  Charge& operator=(const Charge&) = delete;
  ~Charge() { set(0); }

  void set(std::size_t amount) { total_ += amount - std::exchange(amount_, amount); }
  std::size_t amount() const { return amount_; }

 private:
  std::size_t& total_;
  std::size_t amount_ = 0;
};

// What keeps the relay under the sidecar's memory limit of 128 MiB, and within the limit of open files.
struct Budget {
  // The percentage of each limit up to which something new is let in. So a relay that is full of watches
  // still passes other requests, and one that is full of those can still say so.
  enum Share { for_watch = 85, for_request = 91, for_connection = 97, for_lease = 100 };

  static constexpr std::size_t most_fixed = 64 << 20;
  static constexpr std::size_t most_held = 32 << 20;
  static constexpr std::size_t most_widened = most_held / 2;

  // Measured, and rounded up.
  static constexpr std::size_t exchange_cost = 2 << 10;
  static constexpr std::size_t socket_cost = 20 << 10;
  static constexpr std::size_t handshake_cost = 32 << 10;
  static constexpr std::size_t http2_cost = 48 << 10;

  bool allows(Share share) const {
    return 100 * fixed < share * most_fixed && 100 * sockets < share * most_sockets;
  }

  std::size_t most_sockets = 0;
  std::size_t sockets = 0;
  std::size_t fixed = 0;    // bytes that connections and exchanges cost by being there
  std::size_t held = 0;     // bytes on their way through. Past the limit, whoever holds the most is cut off.
  std::size_t widened = 0;  // the sum of the HTTP/2 windows that have grown
};

}  // namespace leasekeeper::relay
