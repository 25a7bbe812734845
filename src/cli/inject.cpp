#include "cli/inject.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/file.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/run_options.h"
#include "inject/inject.h"
#include "yaml/documents.h"
#include "yaml/reader.h"

namespace leasekeeper::cli {
namespace {

// Flags that annotations can give too.
Flags setting_flags() {
  Flags flags{
      {"image", "IMAGE", inject::default_image, "leasekeeper's image"},
      {"container", "NAME", "",
       "The controller's container, or in proxy mode several with commas (default: those that may elect)"},
      {"profile", "NAME", "",
       "What is known of the controller, for exclusive or always-on mode (default: with --mode, by its "
       "image)"},
      {"entrypoint", "WORD", "",
       "The image's entry point, for a container with no command; once for each word, or none", 0, true},
      {"election-off", "ARGUMENT", "", "The argument that turns the controller's own election off, or none",
       0, true},
      {"resources", "LIST", "", "The sidecar's, as in requests.cpu=20m,limits.memory=256Mi"},
      {"run-as-user", "UID", "", "The sidecar's user; --attach needs the controller's"},
      {"workload-namespace", "NS", "", "The pod's namespace, where the manifest names none"}};
  for (auto& flag : run_flags()) {
    if (flag.name == "mode") flag.default_value = "proxy";
    if (flag.name != "kubeconfig" && flag.name != "context" && flag.name != "write-kubeconfig" &&
        flag.name != "proxy-listen" && flag.name != "hook")
      flags.push_back(std::move(flag));
  }
  return flags;
}

Flags inject_flags() {
  // The last two are taken as by the other commands, but describe this machine, so the pod does not get them.
  Flags flags{
      {"workload", "[KIND/]NAME", "", "A workload to change (default: every known controller)", 0, true},
      {"output", "manifests|patch|rbac", "manifests", "Everything, a Kustomize patch, or only the Roles",
       'o'},
      {"check", "FILE", "",
       "Print nothing, and exit with 1 unless FILE is the patch that would be, or that --output"},
      {"remove", "", "", "Take an earlier injection out"},
      {"kubeconfig", "FILE", "", "Not used: inject calls no API server"},
      {"context", "NAME", "", "Not used"}};
  const auto settings = setting_flags();
  flags.insert(flags.end(), settings.begin(), settings.end());
  return flags;
}

void check_run_flags(const std::vector<std::string>& words) {
  const auto flags = run_flags();
  for (const auto& word : words) {
    const auto name = word.substr(2, word.find('=') - 2);
    if (std::any_of(flags.begin(), flags.end(), [&](const Flag& flag) { return flag.name == name; }))
      continue;
    throw inject::Refusal(
        fmt::format("the annotation leasekeeper.io/{} names no setting: inject --help lists them", name));
  }
  try {
    read_run_options(Arguments(flags, words, Arguments::Variables::ignore));
  } catch (const UsageError& error) {
    throw inject::Refusal(fmt::format("its sidecar would not start: {}", error.what()));
  }
}

std::string read_input(const Arguments& arguments) {
  const auto& files = arguments.operands();
  if (files.size() > 1 || !arguments.command().empty()) {
    throw UsageError(
        "inject takes one file and no command: join several files with --- lines, and see --entrypoint");
  }
  if (!files.empty() && files.front() != "-") return read_file(files.front(), inject::largest_input);
  if (files.empty() && ::isatty(STDIN_FILENO) != 0)
    throw UsageError("give a FILE, or pipe manifests to standard input");
  return read_all(STDIN_FILENO, inject::largest_input, "standard input");
}

// By value, since the file may have been reformatted.
int check_against(const std::string& path, const std::string& wanted) {
  const auto values_in = [](const std::string& text) {
    std::vector<yaml::Node> values;
    for (const auto& document : yaml::split_documents(text)) {
      if (auto value = yaml::read_yaml(document.body)) values.push_back(std::move(value));
    }
    return values;
  };
  const auto found = values_in(yaml::to_utf8(read_file(path, inject::largest_input)));
  const auto made = values_in(wanted);
  if (std::equal(found.begin(), found.end(), made.begin(), made.end(), yaml::same)) return 0;
  throw std::runtime_error(path + " is stale: generate it again, with these flags but --check");
}

int run_inject(const Arguments& arguments) {
  const auto request = read_inject_request(arguments);
  try {
    const auto result = inject::transform(read_input(arguments), request);
    for (const auto& notice : result.notices) fmt::print(stderr, "leasekeeper: {}\n", printable(notice));
    if (arguments.given("check")) return check_against(arguments.text("check"), result.text);
    std::fwrite(result.text.data(), 1, result.text.size(), stdout);
    checked(std::fflush(stdout) != 0 || std::ferror(stdout) != 0 ? -1 : 0, "cannot write standard output");
    return 0;
  } catch (const inject::Refusal& refusal) {
    throw UsageError(refusal.what());
  }
}

}  // namespace

inject::Request read_inject_request(const Arguments& arguments) {
  const std::string output =
      arguments.given("check") && !arguments.given("output") ? "patch" : arguments.text("output");
  inject::Request request{.workloads = arguments.list("workload"),
                          .output = output == "patch"  ? inject::Output::patch
                                    : output == "rbac" ? inject::Output::rbac
                                                       : inject::Output::manifests,
                          .remove = arguments.is_on("remove"),
                          .check_run_flags = check_run_flags};
  if (request.remove && output != "manifests")
    arguments.reject("output", "--remove prints manifests; to undo a patch, delete it");

  for (const auto& flag : setting_flags()) {
    if (!arguments.given(flag.name)) continue;
    if (flag.value_name.empty()) {
      request.settings.offer(flag.name, arguments.is_on(flag.name) ? "true" : "false");
    } else if (flag.repeatable) {
      request.settings.offer_all(flag.name, arguments.list(flag.name));
    } else {
      request.settings.offer(flag.name, arguments.text(flag.name));
    }
  }
  return request;
}

Command inject_command() {
  return {"inject", "[FILE] [FLAGS]", "Add the sidecar to the workloads in a stream of manifests",
          inject_flags(), run_inject};
}

}  // namespace leasekeeper::cli
