#include "kube/pods.h"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <boost/crc.hpp>
#include <climits>

#include "base/file.h"
#include "base/json.h"
#include "base/string_tools.h"
#include "base/text.h"
#include "kube/url.h"

namespace leasekeeper::kube {
namespace {

constexpr std::size_t longest_label_value = 63;
constexpr std::size_t longest_event_field = 128;
constexpr std::size_t longest_event_message = 1024;

// A Lease's name may be four times as long as a label's value.
std::string label_value(const std::string& name) {
  if (name.size() <= longest_label_value) return name;
  boost::crc_32_type checksum;
  checksum.process_bytes(name.data(), name.size());
  return fmt::format("{}{:08x}", name.substr(0, longest_label_value - 8), checksum.checksum());
}

// Bytes that are not UTF-8 grow when they are replaced, so that comes before the cut.
std::string quote_within(const std::string& text, std::size_t limit) {
  return json_quote(shorten(Json::parse(json_quote(text)).text(), limit));
}

std::string core_path(const std::string& namespace_name, std::string_view resource) {
  return fmt::format("/api/v1/namespaces/{}/{}", url_escape(namespace_name), resource);
}

std::string permission(std::string_view action, const std::string& namespace_name) {
  return fmt::format("{} in namespace \"{}\"", action, namespace_name);
}

}  // namespace

Pod own_pod(const std::string& service_account) {
  Pod pod{pod_namespace(service_account), environment("POD_NAME"), environment("POD_UID")};
  if (pod.namespace_name.empty()) return {};
  if (pod.name.empty() && ::access((service_account + "/namespace").c_str(), F_OK) == 0) {
    std::array<char, HOST_NAME_MAX + 1> host{};
    checked(::gethostname(host.data(), host.size()), "cannot read the host name");
    pod.name = host.data();
  }
  return pod;
}

ApiRequest event_request(const EventInfo& event) {
  const bool about_pod = !event.pod_name.empty();
  const auto& namespace_name = about_pod ? event.namespace_name : event.lease_namespace;
  const auto& name = about_pod ? event.pod_name : event.lease_name;
  const auto object =
      fmt::format(R"({{"apiVersion":"{}","kind":"{}","namespace":{},"name":{},"uid":{}}})",
                  about_pod ? "v1" : "coordination.k8s.io/v1", about_pod ? "Pod" : "Lease",
                  json_quote(namespace_name), json_quote(name), json_quote(about_pod ? event.pod_uid : ""));
  std::string annotations;
  for (const auto& [key, value] : event.annotations)
    annotations += (annotations.empty() ? "" : ",") + json_quote(key) + ":" +
                   quote_within(value, 2 * longest_event_message);
  const auto metadata = fmt::format(
      R"({{"name":{},"annotations":{{{}}},"labels":{{"leasekeeper.io/lease":{},"leasekeeper.io/lease-namespace":{}}}}})",
      json_quote(label_value(name) + "." + make_uuid()), annotations,
      json_quote(label_value(event.lease_name)), json_quote(event.lease_namespace));
  return {
      .method = "POST",
      .path = core_path(namespace_name, "events"),
      .body = fmt::format(
          R"({{"apiVersion":"v1","kind":"Event","metadata":{0},"involvedObject":{1},"type":"{2}","reason":{3},)"
          R"("message":{4},"firstTimestamp":"{5}","lastTimestamp":"{5}","count":1,)"
          R"("source":{{"component":"leasekeeper"}},"reportingComponent":"leasekeeper","reportingInstance":{6}}})",
          metadata, object, event.warning ? "Warning" : "Normal",
          quote_within(event.reason, longest_event_field), quote_within(event.message, longest_event_message),
          format_time(event.time), quote_within(event.identity, longest_event_field)),
      .permission = permission("create events", namespace_name)};
}

ApiRequest event_list_request(const std::string& namespace_name, const std::string& lease_namespace,
                              const std::string& lease_name) {
  const auto selector = fmt::format("leasekeeper.io/lease={},leasekeeper.io/lease-namespace={}",
                                    label_value(lease_name), lease_namespace);
  return {.path = core_path(namespace_name, "events?labelSelector=" + url_escape(selector)),
          .permission = permission("list events", namespace_name)};
}

ApiRequest label_request(const std::string& namespace_name, const std::string& pod, const std::string& role) {
  return {
      .method = "PATCH",
      .path = core_path(namespace_name, "pods/" + url_escape(pod)),
      .body = fmt::format(R"({{"metadata":{{"labels":{{"leasekeeper.io/role":{}}}}}}})", json_quote(role)),
      .content_type = "application/merge-patch+json",
      .permission = permission("patch pods", namespace_name)};
}

ApiRequest eviction_request(const std::string& namespace_name, const std::string& pod) {
  return {.method = "POST",
          .path = core_path(namespace_name, "pods/" + url_escape(pod) + "/eviction"),
          .body = fmt::format(
              R"({{"apiVersion":"policy/v1","kind":"Eviction","metadata":{{"namespace":{},"name":{}}}}})",
              json_quote(namespace_name), json_quote(pod)),
          .permission = permission("create pods/eviction", namespace_name)};
}

}  // namespace leasekeeper::kube
