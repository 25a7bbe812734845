#include "keeper/calls.h"

#include "base/log.h"
#include "kube/collections.h"

namespace leasekeeper::keeper {

Calls::Calls(Loop& loop, const Options& options, ApiAccess& api, Metrics& metrics,
             std::function<void(const Event&)> deliver)
    : loop_(loop),
      options_(options),
      api_(api),
      metrics_(metrics),
      deliver_(std::move(deliver)),
      probes_(loop, options, api) {}

void Calls::start(const Call& call, bool holding) {
  const Done done = [this, id = call.id](LeaseReply reply) { finish(id, Answer{id, std::move(reply)}); };
  auto& handle = under_way_[call.id];
  if (auto* client = api_.client()) {
    handle = call_api(*client, call, holding, done);
  } else {
    loop_.post(
        [done, problem = api_.problem()] { done({.outcome = Outcome::unreachable, .error = problem}); });
  }
}

// The core watches only a Lease that it has read, so there is a client.
void Calls::start(const Watch& watch) {
  const auto deliver = [this, id = watch.id](bool deleted) {
    return [this, id, deleted](LeaseRecord record) { deliver_(WatchEvent{id, std::move(record), deleted}); };
  };
  under_way_[watch.id] = lease(*api_.client(), Target::lease, watch.lease)
                             .watch(watch.version, {watch.timeout, watch.fresh_connection, true},
                                    {.on_change = deliver(false),
                                     .on_delete = deliver(true),
                                     .on_end = [this, id = watch.id](LeaseReply reply) {
                                       finish(id, Answer{id, std::move(reply)});
                                     }});
}

void Calls::start(const Probe& probe) {
  under_way_[probe.id] =
      probes_.start(probe, [this](const ProbeResult& result) { finish(result.id, result); });
}

// The core looks only at what has passed through the relay, so there is a client.
void Calls::start(const Look& look) {
  under_way_[look.id] = kube::look_at(*api_.client(), look, api_.lease().namespace_name,
                                      [this, id = look.id](CollectionSeen seen) {
                                        seen.id = id;
                                        finish(id, seen);
                                      });
}

void Calls::finish(CallId id, const Event& result) {
  if (const auto call = under_way_.extract(id)) deliver_(result);
}

kube::CallHandle Calls::call_api(kube::ApiClient& client, const Call& call, bool holding, Done done) {
  const bool is_probe = call.target == Target::version || call.target == Target::readiness;
  const std::string_view kind = is_probe ? "probe" : call.write ? "write" : "read";
  const auto measured = [this, kind, sent = now(), done = std::move(done)](LeaseReply reply) {
    const auto latency = now() - sent;
    log::debug("a {} took {}{}{}", kind, format_duration(latency), reply.error.empty() ? "" : ": ",
               reply.error);
    metrics_.count_call(kind, latency, reply.outcome);
    done(std::move(reply));
  };

  // A standby's probes keep the connection open that its takeover will need.
  const kube::CallOptions options{.timeout = call.timeout,
                                  .fresh_connection = call.fresh_connection,
                                  .secondary = call.is_queued || (holding && call.target != Target::lease)};
  if (is_probe) {
    const std::string path = call.target == Target::version ? "/version" : "/readyz";
    return client.send(
        {.path = path, .permission = "get " + path, .options = options}, [measured](kube::ApiReply reply) {
          measured(
              {.outcome = reply.outcome, .retry_after = reply.retry_after, .error = std::move(reply.error)});
        });
  }
  auto leases = lease(client, call.target, call.lease);
  return call.write ? leases.write(*call.write, options, measured) : leases.read(options, measured);
}

kube::LeaseClient Calls::lease(kube::ApiClient& client, Target target, const LeaseName& named) const {
  if (!named.name.empty()) return {client, named.namespace_name, named.name};
  const auto& own = options_.watch_lease;
  if (target == Target::own_lease) {
    return {client, own.namespace_name.empty() ? api_.lease().namespace_name : own.namespace_name, own.name};
  }
  return {client, api_.lease().namespace_name,
          target == Target::restart_lock ? options_.restart_lease() : api_.lease().name};
}

}  // namespace leasekeeper::keeper
