// Many candidates on one Lease, and many Leases at once.
#include <fmt/core.h>

#include <array>
#include <csignal>
#include <list>
#include <stdexcept>

#include "bench/group.h"

namespace leasekeeper::bench {
namespace {

using namespace support;

constexpr int many_leases = 100;
constexpr int releases = 7;

struct Figures {
  std::string name;
  int candidates = 2;
  double requests = 0;
  Samples handover;
  Samples writes;
};

class Growth final : public Part {
 public:
  std::vector<Job> jobs() override {
    return {{Stage::alone, "2, 20 and 200 candidates", [this](const Setting& setting) { crowds(setting); }},
            {Stage::alone, "100 Leases", [this](const Setting& setting) { leases(setting); }}};
  }

  void report(Report& report) const override {
    report.tables +=
        "\n| Growth | Requests a minute, for each Lease | Handover | Lease writes in a handover |\n"
        "| --- | --- | --- | --- |\n";
    for (const Figures* row : {&crowds_[0], &crowds_[1], &crowds_[2], &one_by_one_, &all_at_once_}) {
      report.tables +=
          fmt::format("| {} | {} | {} | {} |\n", row->name, row->requests > 0 ? figure(row->requests) : "",
                      row->handover.text("ms"), row->writes.text());
    }
  }

 private:
  // After a Lease duration, in which a standby puts its name down to go first.
  static Time sit_out_a_minute(const std::list<Group>& groups) {
    const Time start = now() + timings.lease_duration;
    sleep_for(start + 1min + 1s - now());
    for (const auto& group : groups) {
      if (group.terms() != 1) throw std::runtime_error("a leader changed while nothing was wrong");
    }
    return start;
  }

  // The successor's first renewal, a retry period after its start, is left out.
  static void note_handover(const Setting& setting, Group& group, Time signalled, Figures& figures) {
    const Time started = group.await_successor();
    figures.handover.add(started - signalled);
    const Time end = started + 500ms;
    sleep_for(end + 100ms - now());
    figures.writes.add(setting.audit.between(group.site(), signalled, end).lease_writes);
  }

  void crowds(const Setting& setting) {
    std::list<Group> groups;
    for (const auto& crowd : crowds_)
      groups.emplace_back(setting, Elector::leasekeeper, crowd.candidates, Form::wrapper);
    const Time start = sit_out_a_minute(groups);
    for (int release = 0; release < releases; ++release) {
      auto crowd = crowds_.begin();
      for (auto& group : groups) {
        if (release == 0) crowd->requests = setting.audit.between(group.site(), start, start + 1min).requests;
        sleep_between(250ms, 750ms);
        note_handover(setting, group, group.signal_leader(SIGTERM), *crowd++);
        group.restart_last_leader();
      }
    }
  }

  void leases(const Setting& setting) {
    std::list<Group> groups;
    for (int i = 0; i < many_leases; ++i)
      groups.emplace_back(setting, Elector::leasekeeper, 2, Form::wrapper);
    const Time start = sit_out_a_minute(groups);
    for (const auto& group : groups) {
      one_by_one_.requests +=
          1.0 * setting.audit.between(group.site(), start, start + 1min).requests / many_leases;
    }
    auto next = groups.begin();
    for (int release = 0; release < releases; ++release, ++next) {
      note_handover(setting, *next, next->signal_leader(SIGTERM), one_by_one_);
      next->restart_last_leader();
    }

    sleep_for(timings.retry_period);
    const Time signalled = now();
    for (auto& group : groups) group.signal_leader(SIGTERM);
    sleep_for(timings.retry_period);
    for (auto& group : groups) note_handover(setting, group, signalled, all_at_once_);
  }

  std::array<Figures, 3> crowds_{{{"2 candidates", 2}, {"20 candidates", 20}, {"200 candidates", 200}}};
  Figures one_by_one_{"100 Leases of 2 candidates"};
  Figures all_at_once_{"The same, with every leader told to go at once"};
};

}  // namespace

std::unique_ptr<Part> growth() { return std::make_unique<Growth>(); }

}  // namespace leasekeeper::bench
