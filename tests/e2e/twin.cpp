#include "e2e/twin.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace leasekeeper::support {

TwinPod::TwinPod(Site& site, const std::string& name, const Words& command, bool has_keeper,
                 const Words& flags)
    : starts_file_(site.directory() + "/" + name + ".starts") {
  const Words counted = Words{"sh", "-c", R"(echo $$ >>"$0"; exec "$@")", starts_file_} + command;
  if (has_keeper) {
    keeper_.emplace(site, name, proxied(counted, Form::wrapper, flags));
  } else {
    const auto directory = make_directory(site.directory() + "/" + name);
    proxy_.emplace(site.api().port());
    const auto kubeconfig = site.api().write_kubeconfig(directory + "/kubeconfig", proxy_->url(),
                                                        site.token(), site.name_space());
    bare_.emplace(Launch{
        .command = Words{"sh", "-c", R"(while :; do "$@"; sleep $((pause += pause < 10 ? 1 : 0)); done)",
                         "kubelet"} +
                   counted,
        .log = directory + "/program.log",
        .environment = {{"KUBECONFIG", kubeconfig}, {"POD_NAME", name}}});
  }
  eventually(name + " has started", [this] { return starts() > 0; });
}

int TwinPod::starts() const { return static_cast<int>(lines(contents(starts_file_)).size()); }
pid_t TwinPod::pid() const { return std::stoi(lines(contents(starts_file_)).back()); }
std::string TwinPod::log() const { return keeper_ ? keeper_->log() : bare_->log(); }

void TwinPod::terminate() {
  if (keeper_) return keeper_->keeper().signal(SIGTERM);
  bare_->signal(SIGSTOP);
  ::kill(pid(), SIGTERM);
}

void TwinPod::lose_node() {
  proxy().stall();
  keeper_ ? keeper_->keeper().signal(SIGKILL) : bare_->signal(SIGSTOP);
  ::kill(pid(), SIGKILL);
}

Twin::Twin(bool has_keeper, Timings timings)
    : has_keeper(has_keeper),
      site(shared_api(),
           {.timings = timings,
            .rights = {{lease_right({"get", "list", "watch", "create", "update", "patch", "delete"}),
                        {.resource = "events", .verbs = {"create"}}}}}),
      first_version_(site.api().get(site.leases_path())["metadata"]["resourceVersion"].text()) {}

TwinPod& Twin::add(const std::string& name, const Words& command, const Words& flags) {
  return pods.emplace_back(site, name, command, has_keeper, flags);
}

TwinPod& Twin::add_stock(const std::string& name, const Words& command) {
  return pods.emplace_back(site, name, command, false, Words{});
}

void Twin::await_work(const std::string& name) {
  const Time since = now();
  const auto works = [&] {
    const auto runs = site.record().runs(name);
    return std::any_of(runs.begin(), runs.end(), [&](const Run& run) { return run.last > since; });
  };
  eventually("a leader works", works, patience + 2 * site.timings().lease_duration);
}

void Twin::outage(Duration length, void (Proxy::*fault)()) {
  std::set<pid_t> frozen;
  for (auto& pod : pods) (pod.proxy().*fault)();
  for (const Time end = now() + length; now() < end; sleep_for(100ms)) {
    for (const auto& pod : pods) {
      if (stopped(pod.pid())) frozen.insert(pod.pid());
    }
  }
  for (auto& pod : pods) pod.proxy().heal();
  harm_.frozen_processes += static_cast<int>(frozen.size());
}

void Twin::fail_over(TwinPod& leader) {
  site.await_renewals(1);
  const Time died = now();
  const auto runs = site.record().runs().size();
  leader.lose_node();
  eventually(
      "another leads", [&] { return site.record().runs().size() > runs; },
      patience + 4 * site.timings().lease_duration);
  harm_.failover = site.record().runs().back().start.time - died;
}

// A program reports what it reads as "read: HOLDER RENEW-TIME".
int Twin::invented_records() {
  std::set<std::string> read;
  for (const auto& pod : pods) {
    for (const auto& line : lines(pod.log())) {
      if (line.starts_with("read: ")) read.insert(line);
    }
  }
  if (read.empty()) return 0;
  auto watch = site.api().request(
      "GET", site.leases_path() + "?watch=1&timeoutSeconds=1&resourceVersion=" + first_version_);
  watch.on_each_line = [&](std::string_view line) {
    const auto spec = Json::parse(line)["object"]["spec"];
    read.erase(fmt::format("read: {} {}", spec["holderIdentity"].text(), spec["renewTime"].text()));
  };
  fetch(watch);
  return static_cast<int>(read.size());
}

Harm Twin::harm() {
  Harm harm = harm_;
  harm.overlaps = site.record().overlaps();
  harm.invented_records = invented_records();
  for (const auto& pod : pods) {
    harm.lost_processes += pod.starts() - 1;
    for (const auto& line : lines(pod.log())) {
      const bool is_outage =
          contains(line, "cannot reach the API server") || contains(line, "no reply from the API server");
      harm.refused_calls += contains(line, "leasekeeper: ") && !is_outage ? 1 : 0;
    }
  }
  return harm;
}

Twins play_twins(const Timings& timings, const std::function<void(Twin&)>& play) {
  const auto start = [&](bool has_keeper) {
    return std::async(std::launch::async, [&, has_keeper] {
      Twin twin(has_keeper, timings);
      play(twin);
      return twin.harm();
    });
  };
  auto without = start(false), with = start(true);
  const Twins twins{without.get(), with.get()};
  const auto& [stock, kept] = twins;
  CHECK(kept.lost_processes <= stock.lost_processes);
  // A pause is worse only than a process that would have lived.
  CHECK(kept.frozen_processes <= stock.lost_processes);
  CHECK(kept.refused_calls == 0);
  CHECK(kept.invented_records == 0);
  CHECK(stock.invented_records == 0);
  // Two stock twins differ by as much, with the phase of their reads.
  CHECK(kept.failover <= stock.failover + timings.retry_period * 22 / 10);
  CHECK_SAFETY(kept.overlaps.empty() || !stock.overlaps.empty());
  return twins;
}

}  // namespace leasekeeper::support
