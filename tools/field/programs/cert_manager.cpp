#include <fmt/core.h>

#include "field/program.h"

namespace leasekeeper::field {
namespace {

const Kind secret{"v1", "Secret", "secrets"};
const Kind certificate{"cert-manager.io/v1", "Certificate", "certificates"};
const Kind webhooks{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration",
                    "validatingwebhookconfigurations", true};

// A self-signed Certificate is issued.
struct Issue : Job {
  using Job::Job;

  static std::string name(int round) { return fmt::format("round-{}", round); }

  void change(int round) override {
    stage.apply({"cert-manager.io/v1", "Issuer", "issuers"}, "self", "spec: {selfSigned: {}}");
    stage.apply(certificate, name(round),
                fmt::format("spec: {{secretName: {0}, commonName: {0}, issuerRef: {{name: self}}, "
                            "privateKey: {{algorithm: ECDSA}}}}",
                            name(round)));
  }

  bool done(int round) override {
    const Json issued = stage.get(certificate, name(round));
    return holds(issued, issued["status"]["conditions"], "Ready", "True") &&
           !stage.get(secret, name(round))["data"]["tls.crt"].text().empty();
  }
};

// A Secret's CA gets into a webhook's configuration. That has no rules, so nobody calls it.
struct Inject : Job {
  using Job::Job;

  static std::string bundle(int round) { return fmt::format("ca{:06}", round); }  // in base64

  void change(int round) override {
    stage.apply(secret, "ca", fmt::format("data: {{ca.crt: {}}}", bundle(round)),
                "annotations: {cert-manager.io/allow-direct-injection: 'true'}");
    stage.apply(webhooks, "injected",
                "webhooks: [{name: never.example.com, clientConfig: {url: 'https://127.0.0.1:1'}, "
                "sideEffects: None, admissionReviewVersions: [v1]}]",
                fmt::format("annotations: {{cert-manager.io/inject-ca-from-secret: {}/ca}}",
                            stage.site().name_space()));
  }

  bool done(int round) override {
    return stage.get(webhooks, "injected")["webhooks"].items().at(0)["clientConfig"]["caBundle"].text() ==
           bundle(round);
  }
};

// Between two tries of its elector: the retry period, with jitter.
constexpr double longest_wait = 15 * 2.2;

// As in its chart, which grants no watch of Leases.
const std::string common_rules = R"(
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update, patch]}
- {apiGroups: [""], resources: [events], verbs: [get, create, update, patch]})";

const Listed controller({
    .name = "cert-manager",
    .command = {installed("bin/cert-manager"), "--v=2", "--cluster-resource-namespace=$(POD_NAMESPACE)",
                "--leader-election-namespace=kube-system"},
    .elects = true,
    .noise = longest_wait,
    .metrics_port = 9402,
    .rules = common_rules + R"(
- {apiGroups: [cert-manager.io, acme.cert-manager.io], resources: ["*"], verbs: ["*"]}
- {apiGroups: ["", networking.k8s.io], resources: [secrets, pods, services, ingresses], verbs: ["*"]})",
    .crds = "cert-manager",
    .crd = "certificates.cert-manager.io",
    .on_kubelet = true,
    .job = make<Issue>,
});

const Listed cainjector({
    .name = "cainjector",
    .command = {installed("bin/cainjector"), "--v=2", "--leader-election-namespace=kube-system"},
    .elects = true,
    .noise = longest_wait,
    .rules = common_rules + R"(
- {apiGroups: ["", cert-manager.io], resources: [secrets, certificates], verbs: [get, list, watch]}
- apiGroups: [admissionregistration.k8s.io, apiregistration.k8s.io, apiextensions.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations, apiservices, customresourcedefinitions]
  verbs: [get, list, watch, update])",
    .crds = "cert-manager",
    .on_kubelet = true,
    .job = make<Inject>,
});

}  // namespace
}  // namespace leasekeeper::field
