#include "inject/command_line.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

namespace leasekeeper::inject {
namespace {

std::string_view flag_name(std::string_view word) {
  if (!word.starts_with('-')) return {};
  word.remove_prefix(word.starts_with("--") ? 2 : 1);
  return word.substr(0, word.find('='));
}

}  // namespace

bool is_flag(std::string_view word, std::string_view flag) {
  return !flag_name(word).empty() && flag_name(word) == flag_name(flag);
}

CommandLine::CommandLine(const Node& container)
    : words_(container["command"].texts()), variables_(container["env"]) {
  const auto args = container["args"].texts();
  words_.insert(words_.end(), args.begin(), args.end());
}

std::vector<std::string>::const_reverse_iterator CommandLine::last(std::string_view flag) const {
  return std::find_if(words_.rbegin(), words_.rend(), [&](const auto& word) { return is_flag(word, flag); });
}

bool CommandLine::has(std::string_view flag) const { return last(flag) != words_.rend(); }

bool CommandLine::is_on(std::string_view flag) const {
  constexpr std::array off_endings{"=", "=0", "=f", "=F", "=false", "=False", "=FALSE"};
  const auto word = last(flag);
  if (word == words_.rend()) return false;
  const auto ending = word->substr(std::min(word->find('='), word->size()));
  return std::count(off_endings.begin(), off_endings.end(), ending) == 0;
}

std::optional<std::string> CommandLine::value(std::string_view flag) const {
  const auto word = last(flag);
  if (word == words_.rend()) return std::nullopt;
  if (const auto equals = word->find('='); equals != std::string::npos) return word->substr(equals + 1);
  return word == words_.rbegin() ? std::nullopt : std::optional(*std::prev(word));
}

bool CommandLine::Setting::is_off() const { return RE2::FullMatch(value, "(?i)false|f|0|no|off"); }

std::vector<CommandLine::Setting> CommandLine::settings_like(const std::string& pattern) const {
  const RE2 expression("(?i)" + pattern);
  std::vector<Setting> found;
  for (auto word = words_.begin(); word != words_.end(); ++word) {
    const std::string name(flag_name(*word));
    if (!RE2::PartialMatch(name, expression)) continue;
    const auto equals = word->find('=');
    const bool takes_next = std::next(word) != words_.end() && !std::next(word)->starts_with('-');
    found.push_back({"--" + name, equals != std::string::npos ? word->substr(equals + 1)
                                  : takes_next                ? *std::next(word)
                                                              : "true"});
  }
  for (const auto& variable : variables_.items()) {
    if (RE2::PartialMatch(variable["name"].text(), expression))
      found.push_back({variable["name"].text(), variable["value"].text()});
  }
  return found;
}

bool CommandLine::has_on(const std::string& pattern) const {
  const auto found = settings_like(pattern);
  return std::any_of(found.begin(), found.end(), [](const Setting& setting) { return !setting.is_off(); });
}

std::vector<std::string> CommandLine::election_switches() const {
  std::vector<std::string> found{"--leader-elect", "--enable-leader-election", "--leader-election",
                                 "--enable-leader-elect"};
  std::erase_if(found, [&](const auto& flag) { return !has(flag); });
  return found;
}

std::optional<bool> CommandLine::election_switch() const {
  const auto found = election_switches();
  return found.empty() ? std::nullopt : std::optional(is_on(found.front()));
}

bool CommandLine::has_script() const {
  const auto is_shell = [](const auto& word) { return RE2::FullMatch(word, "(.*/)?(a|ba|da|k|z)?sh"); };
  // As in -c, -ec and -cx.
  const auto takes_script = [](const auto& word) { return RE2::FullMatch(word, "-([^-=][^=]*)?c[^=]*"); };
  return std::any_of(std::find_if(words_.begin(), words_.end(), is_shell), words_.end(), takes_script);
}

}  // namespace leasekeeper::inject
