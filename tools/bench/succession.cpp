// How soon another replica leads, after a clean stop and after a crash.
#include <csignal>
#include <stdexcept>

#include "bench/group.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

// client-go's standby polls at random intervals of up to 2.2 retry periods.
void let_settle(Elector elector) {
  const Duration period = timings.retry_period;
  elector == Elector::client_go ? sleep_between(period, period * 16 / 5)
                                : sleep_between(period / 4, period * 5 / 4);
}

Duration hand_over(Group& group) {
  const Time signalled = group.signal_leader(SIGTERM);
  const Duration taken = group.await_successor() - signalled;
  group.restart_last_leader();
  return taken;
}

Row compare(const std::string& measure, const Samples& theirs, const Samples& ours) {
  const double ratio = theirs.median() / ours.median();
  return {measure, theirs.text("ms"), ours.text("ms"), figure(ratio) + "×"};
}

class Handover final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::busy, "client-go hands over", repeat(Elector::client_go, 10, client_go_), 4},
            {Stage::calm, "handovers in a rollout", [this](const Setting& setting) { roll_out(setting); }, 7},
            {Stage::alone, "handovers", repeat(Elector::leasekeeper, 25, leasekeeper_)},
            {Stage::alone, "bare Lease writes", [this](const Setting& setting) { write_lease(setting); }}};
  }

  void report(Report& report) const override {
    report.rows.push_back(
        compare("SIGTERM to the successor's process running (client-go: to its Lease write)", client_go_,
                leasekeeper_));
    report.rows.push_back(
        compare("The same in a rollout, just after the standby was replaced", client_go_, rollout_));
    report.rows.back().client_go = "as above";
    report.rows.push_back({"One bare Lease write, of which a handover needs two", "", write_.text("ms")});
  }

 private:
  static std::function<void(const Setting&)> repeat(Elector elector, int times, Samples& samples) {
    return [elector, times, &samples](const Setting& setting) {
      Group group(setting, elector, 2);
      for (int i = 0; i < times; ++i) {
        let_settle(elector);
        samples.add(hand_over(group));
      }
    };
  }

  void roll_out(const Setting& setting) {
    Group group(setting, Elector::leasekeeper, 2);
    for (int i = 0; i < 3; ++i) {
      sleep_between(timings.retry_period, 2 * timings.retry_period);
      group.replace_standby();
      let_settle(Elector::leasekeeper);
      rollout_.add(hand_over(group));
    }
  }

  void write_lease(const Setting& setting) {
    const Site site(setting.api);
    auto lease = setting.api.create(site.leases_path(), R"({"metadata":{"name":")" + site.lease_name() +
                                                            R"("},"spec":{"holderIdentity":"holder-a"}})");
    for (int i = 0; i < 25; ++i) {
      auto body = lease.dump();
      body.at(body.find("holder-") + 7) ^= 'a' ^ 'b';  // A write that changes nothing never reaches etcd.
      const Request request = setting.api.request("PUT", site.lease_path(), body, site.token());
      sleep_for(100ms);
      const Time sent = now();
      const Response response = fetch(request);
      write_.add(now() - sent);
      if (!response.ok()) throw std::runtime_error("a Lease write failed: " + response.body);
      lease = response.json();
    }
  }

  Samples client_go_;
  Samples leasekeeper_;
  Samples rollout_;
  Samples write_;
};

class Takeover final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::busy, "client-go takes over", repeat(Elector::client_go, 5, client_go_), 4},
            {Stage::calm, "takeovers", repeat(Elector::leasekeeper, 3, leasekeeper_), 7}};
  }

  void report(Report& report) const override {
    report.rows.push_back(
        compare("After SIGKILL, takeover later than the Lease's expiry by", client_go_, leasekeeper_));
  }

 private:
  static std::function<void(const Setting&)> repeat(Elector elector, int times, Samples& samples) {
    return [elector, times, &samples](const Setting& setting) {
      Group group(setting, elector, 2);
      for (int i = 0; i < times; ++i) {
        sleep_between(timings.retry_period, 3 * timings.retry_period);
        group.signal_leader(SIGKILL);
        sleep_for(timings.retry_period);  // A write that was under way has landed by then.
        const Time expiry = lease_time(group.site(), "renewTime") + timings.lease_duration;
        sleep_for(expiry + 250ms - now());
        samples.add(group.await_successor() - expiry);
        group.restart_last_leader();
      }
    };
  }

  Samples client_go_;
  Samples leasekeeper_;
};

}  // namespace

std::unique_ptr<Part> handover() { return std::make_unique<Handover>(); }
std::unique_ptr<Part> takeover() { return std::make_unique<Takeover>(); }

}  // namespace leasekeeper::bench
