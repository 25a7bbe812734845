#include "soak/faults.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>

#include "support/throttle.h"

namespace leasekeeper::soak {
namespace {

using namespace support;
using Outcome = std::optional<Effect>;
using Parts = std::vector<Part>;

// The network

auto network(const std::function<void(Proxy&, const Scene&)>& begin) {
  return [begin](const Scene& scene) -> Outcome {
    for (Member* victim : scene.victims) {
      ++victim->network_faults;
      begin(victim->proxy(), scene);
    }
    sleep_for(scene.length);
    for (Member* victim : scene.victims) {
      if (--victim->network_faults == 0) victim->proxy().heal();
    }
    return Effect::renewals;
  };
}

void stall(Proxy& proxy, const Scene&) { proxy.stall(); }
void refuse(Proxy& proxy, const Scene&) { proxy.refuse(); }
void delay(Proxy& proxy, const Scene& scene) { proxy.delay_replies(scene.severity); }
void lose_replies(Proxy& proxy, const Scene&) { proxy.hold_replies(); }

Outcome silence(const Scene& scene) {
  for (Member* victim : scene.victims) victim->proxy().silence_open_connections();
  sleep_for(2 * scene.site.timings().retry_period);  // A renewal falls due, is late, and is raced.
  return Effect::renewals;
}

// The API server's answers

Outcome throttle(const Scene& scene) {
  auto up = scene.cluster.keep_up();
  const Throttle throttle(scene.site, Throttle::Scope::everything);
  up.unlock();
  sleep_for(scene.length);
  up.lock();
  return Effect::renewals;
}

Outcome rotate_token(const Scene& scene) {
  const auto up = scene.cluster.keep_up();
  scene.tokens.rotate(scene.site, scene.victims);
  return Effect::nothing;
}

// The Lease

// The holder is made to stretch its Lease and is cut off, and then the Lease is changed behind its back.
// client-go believes any Lease, which is a stated limit, so it is kept away until the permit is over.
auto tamper(const std::function<void(const Site&, const Json& copy)>& change) {
  return [change](const Scene& scene) -> Outcome {
    auto up = scene.cluster.keep_up();
    const Json copy = scene.site.lease();
    up.unlock();
    const auto holder = std::find_if(scene.victims.begin(), scene.victims.end(), [&](Member* member) {
      return member->is_named(copy["spec"]["holderIdentity"].text());
    });
    if (holder == scene.victims.end() || *holder == scene.victims.back()) return std::nullopt;

    const std::vector cut_off{*holder, scene.victims.back()};
    for (Member* member : cut_off) ++member->network_faults;
    (*holder)->proxy().delay_replies(900ms);
    sleep_for(scene.site.timings().lease_duration);
    for (Member* member : cut_off) member->proxy().refuse();
    up.lock();
    // Only the holder of a Lease can have stretched it.
    if (scene.site.holder() == copy["spec"]["holderIdentity"].text()) change(scene.site, copy);
    up.unlock();
    sleep_for(4 * scene.site.timings().lease_duration);
    for (Member* member : cut_off) {
      if (--member->network_faults == 0) member->proxy().heal();
    }
    return Effect::controller;
  };
}

void shorten(const Site& site, const Json& /*copy*/) {
  site.api().patch(site.lease_path(), R"({"spec":{"leaseDurationSeconds":1}})");
}

// Processes

std::vector<Handle> find(Member& member, const Parts& parts) {
  std::vector<Handle> handles;
  for (const Part part : parts) {
    if (auto handle = member.find(part)) handles.push_back(std::move(handle));
  }
  return handles;
}

void signal_each(const std::vector<Handle>& handles, int signal) {
  for (const auto& handle : handles) handle.signal(signal);
}

// The fault lasts until the processes are back.
void keep_down(Member& member, Duration length, const std::function<void()>& end_it) {
  ++member.held_down;
  end_it();
  sleep_for(length);
  --member.held_down;
  eventually(
      member.name() + " is started again", [&] { return member.is_up(); }, 2min);
}

auto kill(const Parts& parts) {
  return [parts](const Scene& scene) -> Outcome {
    Member& victim = *scene.victims.front();
    const auto handles = find(victim, parts);
    if (handles.empty()) return std::nullopt;
    keep_down(victim, scene.length, [&] { signal_each(handles, SIGKILL); });
    return parts == Parts{Part::keeper} && victim.outlives_keeper() ? Effect::renewals : Effect::controller;
  };
}

Outcome terminate(const Scene& scene) {
  Member& victim = *scene.victims.front();
  keep_down(victim, scene.length, [&] { victim.terminate(); });
  return Effect::controller;
}

auto stop(const Parts& parts) {
  return [parts](const Scene& scene) -> Outcome {
    const auto handles = find(*scene.victims.front(), parts);
    if (handles.empty()) return std::nullopt;
    signal_each(handles, SIGSTOP);
    sleep_for(scene.length);
    signal_each(handles, SIGCONT);
    return Effect::renewals;
  };
}

// A proxied standby has no Lease to be found hung by. With or without a keeper, that is its liveness probe's
// job.
void kill_if_left_as_standby(const Scene& scene, const Handle& controller) {
  Member& victim = *scene.victims.front();
  if (!victim.runs_elector() ||
      within(2 * scene.site.timings().lease_duration, [&] { return !alive(controller.pid()); }))
    return;
  const auto up = scene.cluster.keep_up();
  if (!victim.is_named(scene.site.holder())) controller.signal(SIGKILL);
}

// Nobody continues a controller that is stopped: leasekeeper has to notice, and replace it.
auto signal_controller(int signal) {
  return [signal](const Scene& scene) -> Outcome {
    Member& victim = *scene.victims.front();
    if (victim.name() == client_go) {
      return signal == SIGKILL ? kill({Part::controller})(scene) : stop({Part::controller})(scene);
    }
    const Handle controller = victim.find(Part::controller);
    if (!controller.signal(signal)) return std::nullopt;
    kill_if_left_as_standby(scene, controller);
    return Effect::controller;
  };
}

// As under a tight CPU limit, the process gets short turns with long waits between them.
auto starve(Part part) {
  return [part](const Scene& scene) -> Outcome {
    constexpr Duration turn = 5ms;
    constexpr Duration longest_safe_wait = 500ms;  // for a controller: a pause has not yet led to a takeover
    Member& victim = *scene.victims.front();
    const bool pausable = part == Part::controller && victim.name() != client_go;
    const Handle handle = victim.find(part);
    if (!handle) return std::nullopt;

    for (const Time end = now() + scene.length; now() < end; sleep_for(turn)) {
      const Time waiting_since = now();
      if (stopped(handle.pid()) || !handle.signal(SIGSTOP)) continue;
      sleep_for(scene.severity / 5);
      if (pausable && now() - waiting_since > longest_safe_wait) {
        kill_if_left_as_standby(scene, handle);
        return Effect::controller;
      }
      handle.signal(SIGCONT);
    }
    return pausable && !victim.runs_elector() ? Effect::nothing : Effect::renewals;
  };
}

}  // namespace

void Tokens::rotate(const Site& site, const std::vector<Member*>& members) {
  const std::lock_guard lock(mutex_);
  const Api& api = site.api();
  ++issued_;
  api.create(site.path("secrets"), fmt::format(R"({{"metadata":{{"name":"token-{}"}}}})", issued_));
  const auto issue = api.create(fmt::format("{}/{}/token", site.path("serviceaccounts"), Site::account),
                                fmt::format(R"({{"spec":{{"expirationSeconds":86400,
                      "boundObjectRef":{{"apiVersion":"v1","kind":"Secret","name":"token-{}"}}}}}})",
                                            issued_));
  for (Member* member : members) member->use_token(issue["status"]["token"].text());
  if (issued_ > 1) api.remove(fmt::format("{}/token-{}", site.path("secrets"), issued_ - 1));
}

const std::vector<Fault>& world_faults() {
  using enum Fault::Aim;
  static const std::vector<Fault> faults = {
      {"one replica's traffic stalls", anyone, network(stall)},
      {"one replica's connections are refused", anyone, network(refuse)},
      {"one replica's replies are late", anyone, network(delay)},
      {"one replica's replies are held back", anyone, network(lose_replies)},
      {"every keeper's traffic stalls", every_keeper, network(stall)},
      {"all traffic stalls", every_member, network(stall)},
      {"all connections are refused", every_member, network(refuse)},
      {"all replies are late", every_member, network(delay)},
      {"open connections die silently", every_member, silence},
      {"429s from API Priority and Fairness", every_keeper, throttle},
      {"token rotated and the old one revoked", every_keeper, rotate_token},
      {"a stretched Lease re-created from a copy", every_member, tamper(&Site::re_create_lease)},
      {"a stretched Lease shortened by hand", every_member, tamper(shorten)},
      {"pod terminated", mortal, terminate},
      {"keeper killed", mortal, kill({Part::keeper})},
      {"keeper stopped", anyone, stop({Part::keeper})},
      {"keeper starved of CPU", anyone, starve(Part::keeper)},
      {"shim killed", mortal, kill({Part::shim})},
      {.name = "shim stopped", .aim = mortal, .inflict = stop({Part::shim}), .holds_up_shim = true},
      {.name = "shim starved of CPU", .aim = mortal, .inflict = starve(Part::shim), .holds_up_shim = true},
      {"keeper and shim killed", mortal, kill({Part::keeper, Part::shim})},
      {.name = "keeper and shim stopped",
       .aim = mortal,
       .inflict = stop({Part::keeper, Part::shim}),
       .holds_up_shim = true},
      {"controller killed", leader, signal_controller(SIGKILL)},
      {"controller stopped", leader, signal_controller(SIGSTOP)},
      {.name = "controller starved of CPU",
       .aim = leader,
       .inflict = starve(Part::controller),
       .continues_controller = true},
  };
  return faults;
}

}  // namespace leasekeeper::soak
