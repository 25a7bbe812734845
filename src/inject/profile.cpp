#include "inject/profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "inject/command_line.h"
#include "inject/error.h"
#include "inject/profiles_text.h"
#include "yaml/reader.h"

namespace leasekeeper::inject {
namespace {

const Node& profiles() {
  static const Node all = yaml::read_yaml(profiles_text);
  return all;
}

// Without the tag and digest, and with a slash in front so that endings match whole names.
std::string repository_of(std::string_view image) {
  image = image.substr(0, image.find('@'));
  return "/" + std::string(image.substr(0, image.find(':', image.rfind('/') + 1)));
}

const Node* profile_for_image(const Node& container) {
  const auto repository = repository_of(container["image"].text());
  for (const auto& profile : profiles().entries()) {
    for (const auto& ending : profile["images"].items()) {
      if (repository.ends_with("/" + ending.text())) return &profile;
    }
  }
  return nullptr;
}

}  // namespace

const Node& profile_named(const std::string& name) {
  if (const Node* profile = profiles().find(name)) return *profile;
  std::vector<std::string> names;
  for (const auto& profile : profiles().entries()) names.push_back(profile.key);
  throw Refusal(fmt::format("--profile \"{}\": choose one of {}", name, fmt::join(names, ", ")));
}

const Node& profile_for(const Node& container) {
  if (const Node* profile = profile_for_image(container)) return *profile;
  const auto command = container["command"].texts();
  for (const auto& profile : profiles().entries()) {
    const auto& program = profile["program"];
    if (program && !command.empty() && ("/" + command.front()).ends_with("/" + program.text()))
      return profile;
  }
  return profile_named("generic");
}

bool looks_like_controller(const Node& container) {
  const auto switches = profile_named("generic")["switches"].texts();
  const CommandLine line(container);
  return profile_for_image(container) != nullptr ||
         std::any_of(switches.begin(), switches.end(), [&](const auto& flag) { return line.is_on(flag); });
}

bool is_upstream(const Node& profile, const Node& container) {
  const auto whole = repository_of(container["image"].text()).substr(1);
  const auto slash = whole.find('/');
  const bool has_registry = whole.find_first_of(".:") < slash || whole.starts_with("localhost/");
  const auto path = has_registry ? whole.substr(slash + 1) : whole;
  const auto paths =
      profile["upstream"] ? std::vector{profile["upstream"].text()} : profile["images"].texts();
  return paths.empty() || std::count(paths.begin(), paths.end(), path) > 0;
}

bool has_election_off(const Node& container) {
  const auto switches = profile_named("generic")["switches"].texts();
  const CommandLine line(container);
  return std::any_of(switches.begin(), switches.end(),
                     [&](const auto& flag) { return line.has(flag) && !line.is_on(flag); });
}

bool may_elect(const Node& container) { return CommandLine(container).has_on("leader.?elect"); }

}  // namespace leasekeeper::inject
