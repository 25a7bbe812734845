#include "cli/flags.h"

#define CXXOPTS_NO_REGEX
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cxxopts.hpp>

#include "base/file.h"
#include "base/string_tools.h"

namespace leasekeeper::cli {
namespace {

enum class Purpose { help, parsing };

cxxopts::Options make_parser(Purpose purpose, const std::string& usage, const std::string& summary,
                             const Flags& flags) {
  cxxopts::Options parser(usage, summary);
  parser.custom_help("").set_width(110).allow_unrecognised_options();
  for (const auto& flag : flags) {
    const auto names = flag.letter != 0 ? fmt::format("{},{}", flag.letter, flag.name) : flag.name;
    const auto help = flag.default_value.empty()
                          ? flag.help
                          : fmt::format("{} (default: {})", flag.help, flag.default_value);
    if (!flag.value_name.empty()) {
      parser.add_options()(names, help, cxxopts::value<std::string>(), flag.value_name);
    } else if (purpose == Purpose::help) {
      parser.add_options()(names, help);
    } else {
      // As text, because cxxopts would refuse a bad value without naming the flag.
      parser.add_options()(names, help, cxxopts::value<std::string>()->implicit_value("true"));
    }
  }
  return parser;
}

// kubectl takes -n=kube-system and -nkube-system, and cxxopts neither.
void spell_out_letters(const Flags& flags, std::vector<std::string>& words) {
  for (auto word = words.begin(); word != words.end(); ++word) {
    for (const auto& flag : flags) {
      const std::string letter{'-', flag.letter};
      if (flag.value_name.empty()) continue;
      if (*word == letter || *word == "--" + flag.name) {
        if (++word == words.end()) return;  // and a value is left as it is
        break;
      }
      if (word->starts_with(letter)) {
        *word = fmt::format("--{}={}", flag.name, word->substr((*word)[2] == '=' ? 3 : 2));
        break;
      }
    }
  }
}

cxxopts::ParseResult parse(const Flags& flags, std::vector<std::string> words) {
  spell_out_letters(flags, words);
  std::vector<const char*> argv{""};
  for (const auto& word : words) argv.push_back(word.c_str());
  try {
    return make_parser(Purpose::parsing, "", "", flags).parse(static_cast<int>(argv.size()), argv.data());
  } catch (const cxxopts::exceptions::exception& error) {
    throw UsageError(fmt::format("{}: --help lists the flags and their values", error.what()));
  }
}

}  // namespace

Arguments::Arguments(const Flags& flags, const std::vector<std::string>& words, Variables variables) {
  const auto separator = std::find(words.begin(), words.end(), "--");
  if (separator != words.end()) command_.assign(separator + 1, words.end());

  const auto parsed = parse(flags, {words.begin(), separator});

  operands_ = parsed.unmatched();
  for (const auto& word : operands_) {
    if (word.size() > 1 && word.starts_with('-')) {
      throw UsageError(
          fmt::format("unknown flag {}: --help lists the flags, and a command goes after --", word));
    }
  }

  for (const auto& pair : parsed.arguments()) values_[pair.key()].given.push_back(pair.value());
  for (const auto& flag : flags) {
    auto& value = values_[flag.name];
    value.default_value = flag.default_value;
    value.source = "--" + flag.name;

    const auto variable = variable_name(flag.name);
    if (const auto set = environment(variable);
        value.given.empty() && variables == Variables::read && !set.empty()) {
      value.given = flag.repeatable ? split(set, '\n') : std::vector{set};
      value.source = fmt::format("--{} (from {})", flag.name, variable);
    }

    const auto choices = split(flag.value_name, '|');
    if (choices.size() > 1 && given(flag.name) &&
        std::count(choices.begin(), choices.end(), text(flag.name)) == 0) {
      reject(flag.name, "choose one of " + flag.value_name);
    }
  }
}

bool Arguments::given(const std::string& flag) const { return !list(flag).empty(); }

const std::vector<std::string>& Arguments::list(const std::string& flag) const {
  return values_.at(flag).given;
}

const std::string& Arguments::text(const std::string& flag) const {
  return given(flag) ? list(flag).back() : values_.at(flag).default_value;
}

bool Arguments::is_on(const std::string& flag) const {
  bool on = false;
  try {
    if (given(flag)) cxxopts::values::parse_value(text(flag), on);
  } catch (const cxxopts::exceptions::exception&) {
    reject(flag, "write true or false");
  }
  return on;
}

Duration Arguments::duration(const std::string& flag) const {
  const auto duration = parse_duration(text(flag));
  if (!duration)
    reject(flag, "write a duration with its unit, such as 500ms, 15s or 1m30s, of a year at most");
  return *duration;
}

int Arguments::count(const std::string& flag) const {
  const std::string_view digits = text(flag);
  int number = 0;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number);
  if (error != std::errc{} || end != digits.end() || number < 0)
    reject(flag, "write a whole number, 0 or more");
  return number;
}

void Arguments::reject(const std::string& flag, std::string_view remedy) const {
  throw UsageError(fmt::format("{} \"{}\": {}", values_.at(flag).source, text(flag), remedy));
}

std::string flags_help(const std::string& usage, const std::string& summary, const Flags& flags) {
  return make_parser(Purpose::help, usage, summary, flags).help();
}

}  // namespace leasekeeper::cli
