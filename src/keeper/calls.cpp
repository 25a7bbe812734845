#include "keeper/calls.h"

#include <re2/re2.h>

#include "base/log.h"
#include "keeper/controller_metrics.h"

namespace leasekeeper::keeper {
namespace {

// As with the kubelet's probes, the certificate is not checked: controllers make their own.
kube::HttpRequest check_request(const std::string& url, const Call& call) {
  return {.url = url, .timeout = call.timeout, .verify_tls = false};
}

// Since the certificate is not checked, the token goes only where nobody can be in between.
bool may_carry_token(const std::string& url) {
  return RE2::PartialMatch(url, R"(^https://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$))");
}

LeaseReply failure(const kube::HttpResponse& response) {
  const bool refused = response.status >= 300;
  return {.error = refused ? fmt::format("HTTP status {}", response.status) : response.error};
}

}  // namespace

Calls::Calls(Loop& loop, const Options& options, ApiAccess& api, Metrics& metrics,
             std::function<void(const Event&)> deliver)
    : loop_(loop),
      options_(options),
      api_(api),
      metrics_(metrics),
      deliver_(std::move(deliver)),
      controller_(loop) {}

void Calls::start(const Call& call, bool holding) {
  const Done done = [this, id = call.id](LeaseReply reply) { finish({id, std::move(reply)}); };
  auto& handle = under_way_[call.id];
  if (call.target == Target::health || call.target == Target::ready) {
    handle = probe(call.target == Target::health ? options_.health_url : options_.ready_url, call, done);
  } else if (call.target == Target::metrics) {
    handle = scrape(call);
  } else if (auto* client = api_.client()) {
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
  under_way_[watch.id] = lease(*api_.client(), Target::lease)
                             .watch(watch.version, {watch.timeout, watch.fresh_connection, true},
                                    {.on_change = deliver(false),
                                     .on_delete = deliver(true),
                                     .on_end = [this, id = watch.id](LeaseReply reply) {
                                       finish({id, std::move(reply)});
                                     }});
}

void Calls::finish(const Answer& answer) {
  if (const auto call = under_way_.extract(answer.id)) deliver_(answer);
}

kube::CallHandle Calls::call_api(kube::ApiClient& client, const Call& call, bool holding, Done done) {
  const std::string_view kind = call.target == Target::version ? "probe" : call.write ? "write" : "read";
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
                                  .aside = holding && call.target != Target::lease};
  if (call.target == Target::version) {
    return client.send(
        {.path = "/version", .right = "get /version", .options = options}, [measured](kube::ApiReply reply) {
          measured(
              {.outcome = reply.outcome, .retry_after = reply.retry_after, .error = std::move(reply.error)});
        });
  }
  auto leases = lease(client, call.target);
  return call.write ? leases.write(*call.write, options, measured) : leases.read(options, measured);
}

kube::LeaseClient Calls::lease(kube::ApiClient& client, Target target) const {
  const auto& own = options_.watch_lease;
  if (target == Target::own_lease) {
    return {client, own.namespace_name.empty() ? api_.namespace_name() : own.namespace_name, own.name};
  }
  return {client, api_.namespace_name(), target == Target::turn ? options_.turn_lease() : options_.lease};
}

// The status decides, so the body is not read.
kube::CallHandle Calls::probe(const std::string& url, const Call& call, Done done) {
  auto request = check_request(url, call);
  request.on_data = [](std::string_view) { return false; };
  return controller_.send(std::move(request), [done = std::move(done)](const kube::HttpResponse& response) {
    done(response.status >= 200 && response.status < 400 ? LeaseReply{Outcome::ok} : failure(response));
  });
}

kube::CallHandle Calls::scrape(const Call& call) {
  auto request = check_request(options_.metrics_url, call);
  request.headers.emplace_back("Accept: text/plain");
  if (auto* client = may_carry_token(request.url) ? api_.client() : nullptr) {
    if (const auto token = client->bearer_token(); !token.empty())
      request.headers.push_back("Authorization: Bearer " + token);
  }
  const auto scanner = std::make_shared<MetricsScanner>();
  request.on_data = [scanner](std::string_view bytes) { return scanner->feed(bytes); };
  return controller_.send(std::move(request),
                          [this, scanner, id = call.id](const kube::HttpResponse& response) {
                            const bool whole = response.status == 200 && response.error.empty();
                            auto reply = whole ? LeaseReply{Outcome::ok} : failure(response);
                            if (response.status == 401)
                              reply.error += "; the pod's token is sent only to https://localhost";
                            if (response.status == 403)
                              reply.error += "; grant get on the non-resource URL /metrics";
                            finish({id, std::move(reply), scanner->finish()});
                          });
}

}  // namespace leasekeeper::keeper
