// inject as a program, with the tools that read its output: kubectl, Kustomize, Helm and the API server.
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "e2e/commands.h"
#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

const Words lease = {"--lease=own"};
const Words exclusive = {"--mode=exclusive"};

std::string sample(const std::string& name) { return contents("tests/inject/manifests/" + name + ".yaml"); }

std::string succeeded(const Finished& finished) {
  REQUIRE_MESSAGE(finished.status == 0, finished.errors);
  return finished.output;
}

std::string inject(const std::string& input, const Words& flags = {}) {
  return succeeded(run(Words{built("leasekeeper"), "inject"} + flags, {}, input));
}

std::string replace_all(std::string text, const std::string& from, const std::string& to) {
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
    text.replace(at, from.size(), to);
  return text;
}

// Warnings count, because they are how Pod Security judges a Deployment.
std::string kubectl(const Site& site, const Words& words, const std::string& input = "") {
  const auto kubeconfig = site.api().write_kubeconfig(
      site.directory() + "/admin.kubeconfig", site.api().url(), site.api().admin_token(), site.name_space());
  return succeeded(run(Words{"kubectl", "--warnings-as-errors", "--kubeconfig", kubeconfig} + words,
                       {{"HOME", site.directory()}}, input));
}

// The objects as kubectl reads them.
std::vector<Json> as_read(const Site& site, const std::string& manifests) {
  const auto flat = kubectl(
      site, {"label", "--local", "--filename=-", "absent-", "--output=jsonpath={@}{'\\n'}"}, manifests);
  std::vector<Json> objects;
  for (const auto& line : lines(flat)) objects.push_back(Json::parse(line));
  return objects;
}

// Kustomize puts new volumes and mounts first, and the order of objects is its own too.
std::string canonical(const Json& value, const std::string& key = "") {
  Words parts;
  for (const auto& [name, member] : value.members()) parts.push_back(name + ":" + canonical(member, name));
  for (const auto& item : value.items()) parts.push_back(canonical(item));
  if (key.starts_with("volume")) std::ranges::sort(parts);
  return parts.empty() ? value.dump() : fmt::format("({})", fmt::join(parts, ","));
}

Words canonical(const std::vector<Json>& objects) {
  Words all;
  for (const auto& object : objects) all.push_back(canonical(object));
  std::ranges::sort(all);
  return all;
}

std::string in_site(const Site& site, const std::string& name, const std::string& name_space) {
  return replace_all(sample(name), "namespace: " + name_space, "namespace: " + site.name_space());
}

TEST_CASE("inject: the API server takes its output, under the restricted profile") {
  Site site(shared_api());
  const auto accepted = [&](const std::string& manifests) {
    CHECK(contains(
        kubectl(site, {"create", "--dry-run=server", "--validate=strict", "--filename=-"}, manifests),
        "-leasekeeper created"));
  };
  accepted(inject(in_site(site, "power-manager", "intel-power"), exclusive));

  site.api().patch("/api/v1/namespaces/" + site.name_space(),
                   R"({"metadata":{"labels":{"pod-security.kubernetes.io/warn":"restricted"}}})");
  const auto outside = in_site(site, "power-manager", "intel-power");
  const Words dry_run{"kubectl", "--kubeconfig",     site.directory() + "/admin.kubeconfig",
                      "create",  "--dry-run=server", "--filename=-"};
  EVENTUALLY(
      contains(run(dry_run, {{"HOME", site.directory()}}, outside).errors, "would violate PodSecurity"));

  const auto widget = in_site(site, "operator", "widget-system");
  accepted(inject(widget, lease));
  accepted(inject(widget + "---\n" + in_site(site, "webhook", "widget-system"),
                  {"--mode=always-on", "--watch-lease=own"}));
  accepted(inject(replace_all(widget, "kind: Deployment", "kind: StatefulSet"), lease));
  accepted(inject(replace_all(replace_all(widget, "kind: Deployment", "kind: DaemonSet"), "replicas: 2", ""),
                  lease));
  accepted(inject(replace_all(sample("operator"), "namespace: widget-system", ""), lease));
  const auto known =
      in_site(site, "flux", "flux-system") + "---\n" + in_site(site, "cert-manager", "cert-manager");
  const auto nginx = in_site(site, "ingress-nginx", "ingress-nginx");
  accepted(inject(known, exclusive));
  accepted(inject(nginx, {"--mode=always-on"}));
  for (const auto& manifests : {known, nginx, widget}) {
    CHECK(contains(
        kubectl(site, {"create", "--dry-run=server", "--validate=strict", "--output=yaml", "--filename=-"},
                inject(manifests)),
        "--mode=proxy"));
  }
}

TEST_CASE("inject: live objects can be injected and restored through kubectl get") {
  Site site(shared_api());
  kubectl(site, {"apply", "--filename=-"}, in_site(site, "operator", "widget-system"));
  const auto specs = [&] {
    return site.api().get(site.path("deployments", "apps") + "/widget-controller-manager")["spec"].dump() +
           site.api().get(site.path("services") + "/widget-metrics")["spec"].dump();
  };
  const auto original = specs();

  for (const std::string format : {"--output=yaml", "--output=json"}) {
    kubectl(site, {"apply", "--filename=-"},
            inject(kubectl(site, {"get", "deployments,services", format}), lease + Words{"--label-pod"}));
    CHECK(contains(specs(), "--lease=own"));
    CHECK(contains(specs(), "leasekeeper.io/role"));
    kubectl(site, {"replace", "--filename=-"},
            inject(kubectl(site, {"get", "deployments,services", format}), {"--remove"}));
    CHECK(specs() == original);
  }
}

TEST_CASE("inject: a keeper with the emitted flags needs no more than the emitted Role") {
  ExclusiveSite site({.lease = "own", .rights = std::vector<Right>{}});
  const auto input =
      replace_all(in_site(site, "operator", "widget-system"), "serviceAccountName: widget-controller-manager",
                  "serviceAccountName: controller");
  kubectl(site, {"apply", "--filename=-"}, inject(input, lease + Words{"--label-pod", "--output=rbac"}));
  site.create_pod("a");

  ReplicaOptions options{.form = Form::sidecar};
  for (const auto& word : as_read(site, inject(input, lease + Words{"--label-pod"}))
                              .at(2)["spec"]["template"]["spec"]["initContainers"]
                              .items()
                              .at(0)["args"]
                              .items()) {
    if (word.text() != "run" && !word.text().starts_with("--share"))
      options.flags.push_back(replace_all(word.text(), "http://127.0.0.1:8081", controller_url));
  }
  Replica a(site, "a", options);
  a.await_work();
  EVENTUALLY(a.ready());
  EVENTUALLY(site.api().get(site.path("pods") + "/a")["metadata"]["labels"]["leasekeeper.io/role"].text() ==
             "leader");
  EVENTUALLY(!site.api().get(site.path("events"))["items"].items().empty());
}

TEST_CASE("inject: kubectl reads the same values before and after") {
  Site site(shared_api());
  // The alias of an edited list makes inject write the document anew.
  for (const auto& input :
       {sample("values"), replace_all(sample("values"), "args:", "args: &args") + "alias: *args\n"}) {
    const auto before = as_read(site, input).at(0);
    const auto once = inject(input, lease);
    CHECK(before["unknown"]["plain"].items().at(0).boolean() == false);
    CHECK(as_read(site, once).at(0)["unknown"].dump() == before["unknown"].dump());
    CHECK(as_read(site, inject(once, {"--remove"})).at(0).dump() == before.dump());
  }
}

TEST_CASE("inject: --check finds a stale patch") {
  const auto patch =
      write_file(scratch_directory("overlay") + "/patch.yaml",
                 "# generated\n" + inject(sample("operator"), lease + Words{"--output=patch"}));
  const auto check = Words{built("leasekeeper"), "inject", "--check", patch} + lease;
  CHECK(run(check, {}, sample("operator")).status == 0);
  check_says(
      run(check, {},
          replace_all(sample("operator"), "- --leader-elect\n", "- --leader-elect\n        - --new\n")),
      1, "is stale");
}

TEST_CASE("inject: Kustomize makes the same objects of the patch") {
  Site site(shared_api());
  const auto folder = scratch_directory("overlay");
  write_file(folder + "/kustomization.yaml",
             "resources: [base.yaml, rbac.yaml]\npatches: [{path: patch.yaml}]\n");
  const auto others = sample("flux") + "---\n" + sample("cert-manager");
  const auto prepared =
      replace_all(sample("operator"), "      containers:\n",
                  "      initContainers: [{name: b, image: b}, {name: a, image: a}]\n      containers:\n");
  REQUIRE(prepared != sample("operator"));
  const auto behind_proxy = replace_all(
      prepared, "        command:\n",
      "        env: [{name: NO_PROXY, valueFrom: {secretKeyRef: {name: s, key: k}}}]\n        command:\n");
  REQUIRE(behind_proxy != prepared);
  for (const auto& [base, flags] : {std::pair{prepared, lease},
                                    {others, exclusive},
                                    {sample("ingress-nginx"), {"--mode=always-on"}},
                                    {behind_proxy, {}}}) {
    write_file(folder + "/base.yaml", base);
    write_file(folder + "/patch.yaml", inject(base, flags + Words{"--output=patch"}));
    write_file(folder + "/rbac.yaml", inject(base, flags + Words{"--output=rbac"}));
    const auto patched = kubectl(site, {"kustomize", folder});
    CHECK(canonical(as_read(site, patched)) == canonical(as_read(site, inject(base, flags))));
    CHECK(inject(patched, flags) == patched);
    CHECK(canonical(as_read(site, inject(patched, {"--remove"}))) == canonical(as_read(site, base)));
  }
}

TEST_CASE("inject: it is a post-renderer for Helm 3 and Helm 4, and its refusals are seen") {
  const auto chart = scratch_directory("chart");
  write_file(chart + "/Chart.yaml", "{apiVersion: v2, name: widget, version: 1.0.0}");
  write_file(make_directory(chart + "/templates") + "/all.yaml", sample("operator"));
  const std::string plugin = std::filesystem::absolute("packaging/helm-plugin");

  for (const std::string helm : {"helm3", "helm"}) {
    CAPTURE(helm);
    const Environment user{{"HOME", scratch_directory("home")},
                           {"PATH", built("") + ":" + environment("PATH")}};
    if (helm == "helm") succeeded(run({helm, "plugin", "install", plugin}, user));
    const Words render{helm, "template", chart, "--post-renderer",
                       helm == "helm" ? "leasekeeper" : plugin + "/post-renderer"};

    const auto output = succeeded(run(
        render + Words{"--post-renderer-args=--lease=own", "--post-renderer-args=--restart-on-log=a, $HOME"},
        user));
    CHECK(contains(output, "- --restart-on-log=a, $HOME\n"));
    CHECK(contains(output, "kind: RoleBinding"));
    CHECK_FALSE(contains(inject(output, {"--remove"}), "leasekeeper"));
    check_says(run(Words{"bash", "-c", "set -o pipefail; \"$@\" 2>&1 | cat", "-"} + render +
                       Words{"--post-renderer-args=--mode=exclusive"},
                   user),
               1, "give --lease NAME");
  }
}

TEST_CASE("inject: an error leaves no partial output") {
  const auto fails = [](const Words& words, const std::string& input, int status,
                        const std::string& message) {
    const auto finished = run(Words{built("leasekeeper"), "inject"} + words, {}, input);
    check_says(finished, status, message);
    CHECK(finished.output.empty());
  };
  fails({}, sample("flux") + "---\na: [\n", 1, "document 6");
  fails({"--mode=exclusive"}, sample("flux") + "---\n" + sample("operator"), 2, "give --lease NAME");
  fails({"absent.yaml"}, "", 1, "absent.yaml");
  fails({"/dev/zero"}, "", 1, "limit of 134217728 bytes");
  fails({"--remove", "--output=patch"}, "", 2, "--output");
  fails({}, fmt::format("kind: A\nitems: [{}]", fmt::join(std::vector<int>(2'000'001), ",")), 1,
        "limit of 2000000 values");
}

TEST_CASE("inject: 50 MB of CRDs pass through untouched, in 512 MiB of address space") {
  std::string crd = "---\nkind: CustomResourceDefinition\nspec:\n  properties:\n";
  for (int field = 0; field < 5'000; ++field)
    crd += fmt::format(
        "    field{}:\n      type: string\n      description: |-\n        What this field is for, at some "
        "length.\n",
        field);
  std::string crds;
  while (crds.size() < 50'000'000) crds += crd;

  const auto capped =
      run({"prlimit", "--as=536870912", built("leasekeeper"), "inject"}, {}, sample("flux") + crds);
  CHECK(bool(succeeded(capped) == inject(sample("flux")) + crds));
}

}  // namespace
}  // namespace leasekeeper::support
