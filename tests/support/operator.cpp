#include "support/operator.h"

#include <fmt/core.h>

#include "support/files.h"

namespace leasekeeper::support {
namespace {

std::string field(const std::string& kubeconfig, const std::string& name) {
  const auto text = contents(kubeconfig);
  const auto begin = text.find(" " + name + ": ") + name.size() + 3;
  auto value = text.substr(begin, text.find('\n', begin) - begin);
  std::erase(value, '"');
  return value;
}

}  // namespace

std::string widgets_path(const Site& site) { return site.path("widgets", "test.example.com"); }

void install_widgets(Site& site, bool busy) {
  const Api& api = site.api();
  // Another site may have made it already.
  fetch(api.request("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
                    contents("tests/operator/crd.json")));
  eventually("Widgets are served", [&] {
    return fetch(api.request("GET", widgets_path(site))).ok() &&
           contains(api.get("/apis").dump(), "test.example.com");
  });
  site.grant({"test.example.com", "widgets", {"get", "list", "watch"}});
  site.grant({"test.example.com", "widgets/status", {"patch"}});
  site.grant({"", "configmaps", {"get", "list", "watch"}});
  api.create(
      widgets_path(site),
      fmt::format(R"({{"apiVersion":"test.example.com/v1","kind":"Widget","metadata":{{"name":"busy"}},)"
                  R"("spec":{{"size":1,"busy":{}}}}})",
                  busy));
}

Words widget_operator(Site& site, const Words& flags) {
  const auto& timings = site.timings();
  return Words{built("tests/operator"),
               "--namespace=" + site.name_space(),
               "--record=" + site.record().path(),
               "--lease-duration=" + format_duration(timings.lease_duration),
               "--renew-deadline=" + format_duration(timings.renew_deadline),
               "--retry-period=" + format_duration(timings.retry_period)} +
         flags;
}

Words operator_in_pod(Site& site) {
  auto command = widget_operator(site, {"--record=/site/record"});
  command.front() = "/manager";
  return command;
}

StockOperator::StockOperator(Site& site, std::string name, Words flags)
    : site_(site),
      name_(std::move(name)),
      flags_(std::move(flags)),
      directory_(make_directory(site.directory() + "/" + name_)),
      proxy_(site.api().port()) {
  site.api().write_kubeconfig(directory_ + "/kubeconfig", proxy_.url(), site.token(), site.name_space());
  start();
}

void StockOperator::start() {
  process_.emplace(Launch{.command = widget_operator(site_, flags_),
                          .log = write_file(directory_ + "/operator.log", ""),
                          .environment = {{"KUBECONFIG", directory_ + "/kubeconfig"}, {"POD_NAME", name_}}});
}

RelayAccess::RelayAccess(const std::string& kubeconfig)
    : url(field(kubeconfig, "server")),
      port(std::stoi(url.substr(url.rfind(':') + 1))),
      token(field(kubeconfig, "token")),
      ca_file(write_file(
          kubeconfig + ".ca",
          run({"base64", "--decode"}, {}, field(kubeconfig, "certificate-authority-data")).output)) {}

Request RelayAccess::request(const std::string& method, const std::string& path, const std::string& body,
                             const std::string& other_token) const {
  Request request{.method = method,
                  .url = url + path,
                  .body = body,
                  .headers = {"Content-Type: application/json"},
                  .ca_file = ca_file};
  if (other_token != "none")
    request.headers.push_back("Authorization: Bearer " + (other_token.empty() ? token : other_token));
  return request;
}

}  // namespace leasekeeper::support
