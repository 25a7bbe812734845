#include "keeper/controller_probes.h"

#include <fmt/core.h>
#include <re2/re2.h>

#include "base/string_tools.h"
#include "keeper/controller_metrics.h"
#include "kube/credentials.h"
#include "kube/url.h"

namespace leasekeeper::keeper {
namespace {

// These two are the kubelet's.
constexpr int most_redirects = 10;
constexpr std::size_t longest_body = 10 << 10;

constexpr Duration longest_probe = 1min;

// Follows redirects on the same host. The kubelet asks the pod's IP, which may be all that a controller
// listens on, so a request that loopback refuses goes there.
class Fetch final : public kube::Call {
 public:
  // `token` goes to the request's own URL, and to no other that it leads to.
  Fetch(kube::HttpClient& http, kube::HttpRequest request, std::function<void(kube::HttpResponse)> done,
        const std::string& token = "")
      : http_(http), request_(std::move(request)), done_(std::move(done)) {
    send(token);
  }

 private:
  void send(const std::string& token) {
    auto request = request_;
    request.timeout = std::max<Duration>(deadline_ - now(), 1ms);
    if (!token.empty()) request.headers.push_back("Authorization: Bearer " + token);
    call_ = http_.send(std::move(request), [this](kube::HttpResponse response) {
      if (follow(response)) return send("");
      const auto done = std::move(done_);  // which may destroy us
      done(std::move(response));
    });
  }

  bool follow(kube::HttpResponse& response) {
    constexpr std::string_view loopback = "127.0.0.1";
    const auto host = kube::parse_url(request_.url).value_or(kube::Url{}).host;
    if (const auto pod_ip = environment("POD_IP"); !response.connected && host == loopback) {
      request_.url.replace(request_.url.find(loopback), loopback.size(), kube::url_host(pod_ip));
      return !pod_ip.empty() && pod_ip != loopback && now() < deadline_;
    }

    const int status = response.status;
    const bool redirects = (status >= 301 && status <= 303) || status == 307 || status == 308;
    if (!redirects || !response.headers.contains("location")) return false;
    const auto next = kube::resolve_url(request_.url, response.headers["location"]);
    if (kube::parse_url(next).value_or(kube::Url{}).host != host) return false;
    request_.url = next;
    if (++redirects_ < most_redirects) return true;
    response = {.error = fmt::format("stopped after {} redirects", most_redirects)};
    return false;
  }

  kube::HttpClient& http_;
  kube::HttpRequest request_;
  std::function<void(kube::HttpResponse)> done_;
  const Time deadline_ = now() + request_.timeout;
  int redirects_ = 0;
  kube::CallHandle call_;
};

// As with the kubelet's probes, the certificate is not checked: controllers make their own.
kube::HttpRequest request_for(const std::string& url, Duration timeout) {
  return {.url = url, .timeout = timeout, .verify_tls = false};
}

// Since the certificate is not checked, the token goes only where nobody can be in between.
bool may_carry_token(const std::string& url) {
  return RE2::PartialMatch(url, R"(^https://(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(/|$))");
}

std::string describe_failure(const kube::HttpResponse& response) {
  return response.status >= 300 ? fmt::format("HTTP status {}", response.status) : response.error;
}

}  // namespace

kube::CallHandle ControllerProbes::start(const Probe& probe, Done done) {
  if (probe.kind == Probe::Kind::metrics) return scrape(probe, std::move(done));

  const auto& url = probe.kind == Probe::Kind::startup    ? options_.startup_url
                    : probe.kind == Probe::Kind::liveness ? options_.health_url
                                                          : options_.ready_url;
  return check(request_for(url, probe.timeout), probe.id, std::move(done));
}

kube::CallHandle ControllerProbes::pass_on(const std::vector<std::string>& kubelets_headers, Done done) {
  auto request = request_for(options_.liveness_url, longest_probe);
  for (const auto& header : kubelets_headers) {
    const auto name = lower_case(header.substr(0, header.find(':')));
    const bool names_us = name == "host" && header.ends_with(":" + std::to_string(options_.listen.port));
    if (!names_us && name != "content-length" && name != "transfer-encoding")
      request.headers.push_back(header);
  }
  return check(std::move(request), 0, std::move(done));
}

kube::CallHandle ControllerProbes::check(kube::HttpRequest request, CallId id, Done done) {
  const auto size = std::make_shared<std::size_t>();
  request.on_data = [size](std::string_view bytes) { return (*size += bytes.size()) < longest_body; };
  return std::make_shared<Fetch>(
      http_, std::move(request), [size, id, done = std::move(done)](const kube::HttpResponse& response) {
        const bool passed = response.status >= 200 && response.status < 400 &&
                            (response.error.empty() || *size >= longest_body);
        done(passed ? ProbeResult{id} : ProbeResult{id, describe_failure(response)});
      });
}

kube::CallHandle ControllerProbes::scrape(const Probe& probe, Done done) {
  auto request = request_for(options_.metrics_url, probe.timeout);
  request.headers.emplace_back("Accept: text/plain");
  auto* client = api_.client();
  const auto token = client != nullptr && may_carry_token(request.url) ? client->credentials().token() : "";
  const auto server = kube::parse_url(client != nullptr ? client->cluster().server : "");
  const auto scanner = std::make_shared<MetricsScanner>(server ? server->authority() : "", api_.lease().name);
  request.on_data = [scanner](std::string_view bytes) { return scanner->feed(bytes); };
  return std::make_shared<Fetch>(
      http_, std::move(request),
      [scanner, id = probe.id, done = std::move(done)](const kube::HttpResponse& response) {
        if (response.status == 200 && response.error.empty())
          return done({.id = id, .metrics = scanner->finish()});
        auto error = scanner->too_large() ? fmt::format("the page is over the limit of {} MiB",
                                                        MetricsScanner::largest_page >> 20)
                                          : describe_failure(response);
        if (response.status == 401) error += "; the pod's token is sent only to https://localhost";
        if (response.status == 403) error += "; grant get on the non-resource URL /metrics";
        done({id, std::move(error)});
      },
      token);
}

}  // namespace leasekeeper::keeper
