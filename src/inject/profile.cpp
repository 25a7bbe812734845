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

// A mirror keeps the repository's path. An image that is built anew under another may start in another way.
bool is_upstream(const Node& profile, const Node& container) {
  const auto whole = repository_of(container["image"].text()).substr(1);
  const auto slash = whole.find('/');
  const bool has_registry = whole.find_first_of(".:") < slash || whole.starts_with("localhost/");
  const auto path = has_registry ? whole.substr(slash + 1) : whole;
  const auto paths =
      profile["upstream"] ? std::vector{profile["upstream"].text()} : profile["images"].texts();
  return paths.empty() || std::count(paths.begin(), paths.end(), path) > 0;
}

}  // namespace

const Node& profile_named(const std::string& name) {
  if (const Node* profile = profiles().find(name)) return *profile;
  std::vector<std::string> names;
  for (const auto& profile : profiles().entries()) names.push_back(profile.key);
  throw Refusal(fmt::format("--profile \"{}\": choose one of {}", name, fmt::join(names, ", ")));
}

const Node& profile_for(const Node& container) {
  const auto repository = repository_of(container["image"].text());
  for (const auto& profile : profiles().entries()) {
    for (const auto& ending : profile["images"].items()) {
      if (repository.ends_with("/" + ending.text())) return profile;
    }
  }
  return profile_named("generic");
}

void apply_profile(Target& target) {
  const Node& profile = target.profile;
  const bool is_trusted = target.settings.has("profile") || is_upstream(profile, target.container);
  for (const auto& flag : profile["flags"].entries()) {
    const auto& argument = profile["unless"][flag.key].text();
    if (CommandLine(target.container).has(argument) && !target.settings.has(flag.key)) {
      throw Refusal(fmt::format("because of its {0}, the profile's --{1}={2} may be wrong: give --{1}",
                                argument, flag.key, flag.text()));
    }
    if (flag.key != "entrypoint" || is_trusted) target.settings.offer(flag.key, flag.text());
  }
  if (!target.is_exclusive()) return;
  for (const auto& flag : profile["exclusive"].entries()) target.settings.offer(flag.key, flag.text());
}

bool looks_like_controller(const Node& container) {
  return profile_for(container)["images"] || CommandLine(container).election_switch() == true;
}

bool may_elect(const Node& container) { return CommandLine(container).has_on("leader.?elect"); }

}  // namespace leasekeeper::inject
