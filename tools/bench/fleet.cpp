// How long the commands take for a large fleet.
#include <fmt/core.h>

#include <stdexcept>

#include "bench/part.h"
#include "support/files.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr int fleet_size = 500;

class Fleet final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::alone, "commands for a fleet", [this](const Setting& setting) { measure(setting); }}};
  }

  void report(Report& report) const override {
    for (const auto& [command, samples] : {std::pair{"status", &status_}, {"doctor", &doctor_}}) {
      report.rows.push_back({fmt::format("`{} -A` for {} Leases and twice as many pods", command, fleet_size),
                             "", samples->text("ms")});
    }
  }

 private:
  void measure(const Setting& setting) {
    const Api& api = setting.api;
    const Site site(api);
    for (int number = 0; number < fleet_size; ++number) {
      api.create(site.leases_path(), fmt::format(R"({{"metadata":{{"name":"fleet-{0}","annotations":{{
          "leasekeeper.io/mode":"proxy","leasekeeper.io/reported-by":"a","leasekeeper.io/pod":"{1}/a-{0}"}}}},
          "spec":{{"holderIdentity":"a","leaseDurationSeconds":15}}}})",
                                                 number, site.name_space()));
      for (const auto* replica : {"a", "b"}) {
        api.create(site.path("pods"),
                   fmt::format(R"({{"metadata":{{"name":"{}-{}","labels":{{"leasekeeper.io/sidecar":"true"}},
            "annotations":{{"size-of-a-real-pod":"{:x<5000}"}}}},
            "spec":{{"serviceAccountName":"controller","containers":[{{"name":"c","image":"c"}}]}}}})",
                               replica, number, ""));
      }
    }

    const auto kubeconfig = api.write_kubeconfig(site.directory() + "/admin", api.url(), api.admin_token());
    for (int round = 0; round < 5; ++round) {
      for (const auto& [command, samples] : {std::pair{"status", &status_}, {"doctor", &doctor_}}) {
        const Time began = now();
        const auto output = run({setting.binary, command, "-A", "--kubeconfig", kubeconfig}).output;
        samples->add(now() - began);
        if (occurrences(output, " fleet-") < fleet_size) throw std::runtime_error("rows are missing");
      }
    }
  }

  Samples status_;
  Samples doctor_;
};

}  // namespace

std::unique_ptr<Part> fleet() { return std::make_unique<Fleet>(); }

}  // namespace leasekeeper::bench
