#include "support/throttle.h"

#include <fmt/core.h>

#include <thread>

#include "base/text.h"

namespace leasekeeper::support {
namespace {

constexpr const char* levels = "/apis/flowcontrol.apiserver.k8s.io/v1/prioritylevelconfigurations";
constexpr const char* schemas = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas";

// A level with no shares still runs one request at a time.
std::string level_with_one_seat(const std::string& name) {
  return fmt::format(R"({{"metadata":{{"name":"{}"}},"spec":{{"type":"Limited","limited":{{
      "nominalConcurrencyShares":0,"borrowingLimitPercent":0,"limitResponse":{{"type":"Reject"}}}}}}}})",
                     name);
}

std::string schema(const std::string& name, const Site& site, Throttle::Scope scope) {
  const auto* groups = scope == Throttle::Scope::everything ? R"("*")" : R"("","authorization.k8s.io")";
  return fmt::format(R"({{"metadata":{{"name":"{0}"}},"spec":{{
      "priorityLevelConfiguration":{{"name":"{0}"}},"matchingPrecedence":500,"rules":[{{
        "subjects":[{{"kind":"User","user":{{"name":"{1}"}}}}],
        "nonResourceRules":[{{"verbs":["*"],"nonResourceURLs":["*"]}}],
        "resourceRules":[{{"verbs":["*"],"apiGroups":[{2}],"resources":["*"],"namespaces":["*"],
                          "clusterScope":true}}]}}]}}}})",
                     name, site.user(), groups);
}

// A request whose body never ends keeps the seat, so no flood is needed.
void occupy_seat(const std::stop_token& stop, Request request) {
  request.headers.emplace_back("Content-Length: 100");
  // Otherwise the server waits for that body before it says that the seat was taken.
  request.headers.emplace_back("Connection: close");
  request.timeout = 1min;
  request.give_up = [&] { return stop.stop_requested(); };
  while (!stop.stop_requested()) {
    fetch(request);
    sleep_for(20ms);
  }
}

}  // namespace

struct Throttle::State {
  Api api;
  std::string name = "throttle-" + make_uuid();
  std::jthread occupant;

  ~State() {
    occupant.request_stop();
    for (const auto* kind : {schemas, levels}) fetch(api.request("DELETE", fmt::format("{}/{}", kind, name)));
  }
};

Throttle::Throttle(const Site& site, Scope scope) : state_(new State{.api = site.api()}) {
  const Api& api = site.api();
  api.create(levels, level_with_one_seat(state_->name));
  api.create(schemas, schema(state_->name, site, scope));
  // The server writes this condition once it has put the schema to use.
  eventually("the FlowSchema is in force", [&] {
    return bool(api.get(fmt::format("{}/{}", schemas, state_->name))["status"]["conditions"]);
  });
  state_->occupant = std::jthread(
      occupy_seat,
      api.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", "{", site.token()));
  eventually("requests are rejected",
             [&] { return fetch(api.request("GET", "/version", "", site.token())).status == 429; });
}

Throttle::~Throttle() = default;

}  // namespace leasekeeper::support
