#include "support/faults.h"

namespace leasekeeper::support {
namespace {

Duration scaled(const Site& site, Duration full_length) {
  return full_length * (site.timings().renew_deadline / 1ms) / (default_timings.renew_deadline / 1ms);
}

template <typename Result>
auto on_each(Result (Proxy::*fault)()) {
  return [fault](const Site&, const Proxies& proxies) {
    for (Proxy* proxy : proxies) (proxy->*fault)();
  };
}

auto replies_late_by(Duration delay) {
  return [delay](const Site& site, const Proxies& proxies) {
    for (Proxy* proxy : proxies) proxy->delay_replies(scaled(site, delay));
  };
}

}  // namespace

void Fault::inflict(const Site& site, const Proxies& proxies,
                    const std::function<void()>& before_healing) const {
  begin(site, proxies);
  sleep_for(scaled(site, length));
  if (before_healing) before_healing();
  for (Proxy* proxy : proxies) proxy->heal();
}

const std::vector<Fault>& api_faults() {
  static const std::vector<Fault> faults = {
      {"all traffic stalls for 5 s", true, 0, 5s, on_each(&Proxy::stall)},
      {"all traffic stalls for 20 s", false, 1, 20s, on_each(&Proxy::stall)},
      {"connections are refused for 30 s", false, 1, 30s, on_each(&Proxy::refuse)},
      {"replies are 3.5 s late for 40 s", true, 0, 40s, replies_late_by(3500ms)},
      {"replies are 6 s late for 40 s", false, 1, 40s, replies_late_by(6s)},
      {"a write commits and its connection goes silent", false, 0, 20s, swallow_reply_to_write},
      {"open connections die silently", false, 0, 20s, on_each(&Proxy::silence_open_connections)},
  };
  return faults;
}

// The proxy cannot see into TLS, so it holds every reply until the Lease itself shows a write.
void swallow_reply_to_write(const Site& site, const Proxies& proxies) {
  const auto version = [&] { return site.lease()["metadata"]["resourceVersion"].text(); };
  eventually("the reply to a write is swallowed", [&] {
    const auto before = version();
    for (Proxy* proxy : proxies) proxy->hold_replies();
    // No write comes if the holder is still waiting for the reply to its previous one.
    const bool committed = within(site.timings().retry_period * 3 / 2, [&] { return version() != before; });
    int silenced = 0;
    for (Proxy* proxy : proxies) {
      if (committed) silenced += proxy->silence_unanswered_connections();
      proxy->heal();
    }
    return silenced > 0;
  });
}

}  // namespace leasekeeper::support
