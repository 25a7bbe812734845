#include "field/faults.h"

#include <fmt/core.h>

#include <array>

#include "support/etcd_backup.h"

namespace leasekeeper::field {
namespace {

using Act = std::function<void(World&)>;
using Cut = void (World::*)();

enum { brief, lengthy, quiet, gone, hour };

// The kubelet's longest back-off, a start and an election.
constexpr Duration after_a_crash_loop = 6min;

Act outage(Cut cut, Duration length) {
  return [=](World& world) {
    (world.*cut)();
    sleep_for(length);
  };
}

Act calm(Duration length) {
  return [=](World&) { sleep_for(length); };
}

void terminate(Workload& workload, Pod& pod) { workload.replace(pod); }
void kill(Workload&, Pod& pod) { pod.kill_container(); }

// 45 s into an outage, most leaders are paused, or have exited.
Act to_leader(void (*strike)(Workload&, Pod&), bool in_outage) {
  return [=](World& world) {
    world.each([&](Workload& workload) { workload.leader(); });
    world.each([&](Workload& workload) {
      Pod& leader = workload.leader();
      if (in_outage) {
        sleep_for(1s);  // for the others to find theirs
        world.refuse();
        sleep_for(45s);
      }
      strike(workload, leader);
      if (in_outage) return sleep_for(45s);
      // Otherwise the old leader might still do the job.
      (void)within(2s, [&] { return !leader.runs(); });
    });
  };
}

void slow_replies(World& world) {
  world.delay_replies(6s);
  sleep_for(60s);
}

void throttle(World& world) {
  world.throttle();
  sleep_for(60s);
}

void restart_api_server(World& world) {
  world.control_plane().start_api_server();
  world.control_plane().wait_until_ready();
}

void silence_behind_http1(World& world) {
  world.use_http1_front_end(true);
  world.settle();
  world.silence_open_connections();
}

bool has_crd(const Program& program) { return !program.crd.empty(); }

void reinstall_crds(World& world) {
  world.each([](Workload& workload) {
    if (!has_crd(workload.program())) return;
    workload.stage().remove_crd();
    sleep_for(30s);
    workload.stage().install_crds();
  });
}

void install_api_late(World& world) {
  world.each([](Workload& workload) {
    if (!workload.program().crd_is_optional) return;
    workload.stage().remove_crd();
    workload.replace_all();
    eventually(
        "it runs without the CRD", [&] { return workload.is_steady(); }, 3min);
    workload.stage().install_crds();
  });
}

void reload(World& world) {
  world.each([](Workload& workload) { workload.job().reload(); });
  sleep_for(2s);  // Otherwise the old configuration might still do the job.
}

void start_in_outage(World& world) {
  world.refuse();
  world.each([](Workload& workload) { workload.replace_all(); });
  sleep_for(75s);
}

// The backup is old enough that the new history does not overtake the old one during the wait.
void restore_etcd(World& world) {
  EtcdBackup backup(world.control_plane());
  for (int count = 0; count < 1000; ++count) {
    world.control_plane().api().patch("/api/v1/namespaces/default",
                                      fmt::format(R"({{"metadata":{{"labels":{{"count":"{}"}}}}}})", count));
  }
  // With one round, the next change would get the generation that the lost one had, and Flux would pass it
  // over.
  world.settle();
  world.settle();
  backup.restore();
}

// An API server that has restarted has no history from before.
void outdate_revisions(World& world) {
  world.refuse();
  world.ask();
  restart_api_server(world);
}

// Twelve rounds of five minutes: slow, well, away, and well but for the last.
void slow_and_away(World& world) {
  constexpr std::array delays{2s, 8s, 16s, 20s};
  constexpr std::array outages{45s, 90s, 120s};
  const Time start = now();
  for (int round = 0; round < 12; ++round) {
    sleep_for(start + (round + 1) * 5min - 160s - outages.at(round % 3) - now());
    world.ask();
    world.delay_replies(delays.at(round % 4));
    sleep_for(100s);
    world.heal();
    sleep_for(60s);
    outage(round % 2 == 0 ? &World::refuse : &World::stall, outages.at(round % 3))(world);
    if (round < 11) world.heal();
  }
}

}  // namespace

const std::vector<Trouble>& troubles() {
  static const std::vector<Trouble> all = {
      {.name = "refused", .title = "Refused, 60 s", .lane = brief, .inflict = outage(&World::refuse, 60s)},
      {.name = "silent", .title = "Silent, 60 s", .lane = brief, .inflict = outage(&World::stall, 60s)},
      {.name = "slow", .title = "Replies 6 s late, 60 s", .lane = brief, .inflict = slow_replies},
      {.name = "throttled", .title = "429s, 60 s", .lane = brief, .inflict = throttle},
      {.name = "restart", .title = "API server restarts", .lane = brief, .inflict = restart_api_server},
      {.name = "term", .title = "SIGTERM", .lane = brief, .inflict = to_leader(terminate, false)},
      {.name = "kill", .title = "SIGKILL", .lane = brief, .inflict = to_leader(kill, false)},
      {.name = "term-in-outage",
       .title = "SIGTERM in an outage",
       .lane = brief,
       .patience = after_a_crash_loop,
       .inflict = to_leader(terminate, true)},
      {.name = "kill-in-outage",
       .title = "SIGKILL in an outage",
       .lane = brief,
       .patience = after_a_crash_loop,
       .inflict = to_leader(kill, true)},
      // Longer than --stuck-after, so that a false verdict on what came before would show.
      {.name = "aftermath", .title = "6 calm minutes after those", .lane = brief, .inflict = calm(6min)},

      {.name = "long-refused",
       .title = "Refused, 6 min",
       .lane = lengthy,
       .patience = after_a_crash_loop,
       .inflict = outage(&World::refuse, 6min)},
      {.name = "long-silent",
       .title = "Silent, 6 min",
       .lane = lengthy,
       .patience = after_a_crash_loop,
       .inflict = outage(&World::stall, 6min)},
      {.name = "start-in-outage",
       .title = "Started 75 s before an outage ends",
       .lane = lengthy,
       .patience = after_a_crash_loop,
       .inflict = start_in_outage},
      {.name = "restore", .title = "etcd restored", .lane = lengthy, .inflict = restore_etcd},
      {.name = "late-api",
       .title = "Optional CRD installed late",
       .lane = lengthy,
       .patience = 11min,
       .applies = [](const Program& program) { return program.crd_is_optional; },
       .inflict = install_api_late},

      {.name = "dead-http2",
       .title = "Connections die, HTTP/2",
       .lane = quiet,
       .inflict = &World::silence_open_connections},
      {.name = "dead-http1",
       .title = "Connections die, HTTP/1.1",
       .lane = quiet,
       .inflict = silence_behind_http1,
       .tidy = [](World& world) { world.use_http1_front_end(false); }},
      {.name = "reload",
       .title = "Configuration reloaded",
       .lane = quiet,
       .applies = [](const Program& program) { return program.reloads; },
       .inflict = reload},
      {.name = "crd", .title = "CRD removed for 30 s", .lane = quiet, .inflict = reinstall_crds},
      {.name = "idle", .title = "30 idle minutes after those", .lane = quiet, .inflict = calm(30min)},

      // A program with no Lease waits for up to --stuck-after more, so that its replicas seldom restart
      // together.
      {.name = "gone",
       .title = "Its revision is gone: 410",
       .lane = gone,
       .patience = 14min,
       .applies =
           [](const Program& program) {
             return program.name.starts_with("python") || program.name == "javascript" ||
                    program.name == "scheduler";
           },
       .inflict = outdate_revisions},

      {.name = "hour",
       .title = "An hour, slow and away by turns",
       .lane = hour,
       .patience = after_a_crash_loop,
       .allows_restarts = false,
       .applies = [](const Program& program) { return program.name.starts_with("flux-"); },
       .inflict = slow_and_away},
  };
  return all;
}

}  // namespace leasekeeper::field
