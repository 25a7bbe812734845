#include <fmt/format.h>

#include <algorithm>

#include "base/string_tools.h"
#include "cli/commands.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

constexpr auto programs = "leasekeeper kubectl-leasekeeper";

// Separated by spaces; empty if the flag takes any value.
std::string choices(const Flag& flag) {
  const auto words = split(flag.value_name, '|');
  return words.size() > 1 ? fmt::format("{}", fmt::join(words, " ")) : "";
}

bool takes_path(const Flag& flag) { return flag.value_name == "FILE" || flag.value_name == "DIR"; }

std::string escape(std::string_view text, std::string_view special) {
  std::string result;
  for (const char letter : text) {
    if (special.find(letter) != std::string_view::npos) result += '\\';
    result += letter;
  }
  return result;
}

std::string zsh_quote(std::string_view text) { return "\"" + escape(text, "\"$`\\") + "\""; }
std::string fish_quote(std::string_view text) { return "'" + escape(text, "'\\") + "'"; }

// An empty list makes bash fall back on file names.
std::string bash_script() {
  std::string names;
  std::string values;
  std::string flags;
  for (const auto& command : commands()) {
    names += command.name + " ";
    flags += fmt::format("    {}:*) [[ $word == -* ]] && words='--help", command.name);
    for (const auto& flag : command.flags) {
      flags += " --" + flag.name;
      if (choices(flag).empty()) continue;
      const auto letter = flag.letter != 0 ? fmt::format("|{}:-{}", command.name, flag.letter) : "";
      values += fmt::format("    {}:--{}{}) words='{}' ;;\n", command.name, flag.name, letter, choices(flag));
    }
    flags += "' ;;\n";
  }
  return fmt::format(R"(_leasekeeper() {{
  local word=${{COMP_WORDS[COMP_CWORD]}} previous=${{COMP_WORDS[COMP_CWORD-1]}} words=
  [[ $word == = ]] && word=
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD-2]}}
  case ${{COMP_WORDS[1]}}:$previous in
    completion:completion) words='bash zsh fish' ;;
{}{}  esac
  ((COMP_CWORD == 1)) && words='{}--help --version'
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}}
complete -o default -F _leasekeeper {}
)",
                     values, flags, names, programs);
}

std::string zsh_flag(const Flag& flag) {
  auto rest = fmt::format("[{}]", escape(flag.help, "[]:\\"));
  if (!flag.value_name.empty()) {
    const auto action = takes_path(flag) ? "_files" : choices(flag).empty() ? " " : "(" + choices(flag) + ")";
    rest += fmt::format(":{}:{}", flag.name, action);
  }
  const bool has_value = !flag.value_name.empty();
  auto specs = " \\\n      " + zsh_quote(fmt::format("{}--{}{}{}", flag.repeatable ? "*" : "", flag.name,
                                                     has_value ? "=" : "", rest));
  if (flag.letter != 0) specs += " " + zsh_quote(fmt::format("-{}{}", flag.letter, rest));
  return specs;
}

std::string zsh_script() {
  std::string names;
  std::string cases;
  for (const auto& command : commands()) {
    names += "\n    " + zsh_quote(command.name + ":" + command.summary);
    cases += fmt::format("    {}) _arguments -S '--help[List the flags]'", command.name);
    for (const auto& flag : command.flags) cases += zsh_flag(flag);
    cases += command.name == "completion" ? " ':shell:(bash zsh fish)' ;;\n" : " '*:file:_files' ;;\n";
  }
  return fmt::format(R"(#compdef {0}
_leasekeeper() {{
  local -a names=({1})
  if ((CURRENT == 2)); then
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
{2}  esac
}}
compdef _leasekeeper {0}
if [[ $funcstack[1] == _leasekeeper ]]; then _leasekeeper; fi
)",
                     programs, names, cases);
}

std::string fish_script() {
  std::string script;
  for (const auto& command : commands()) {
    script += fmt::format("complete -c leasekeeper -f -n __fish_use_subcommand -a {} -d {}\n", command.name,
                          fish_quote(command.summary));
    for (const auto& flag : command.flags) {
      script += fmt::format("complete -c leasekeeper -n '__fish_seen_subcommand_from {}' -l {}", command.name,
                            flag.name);
      if (flag.letter != 0) script += fmt::format(" -s {}", flag.letter);
      if (!flag.value_name.empty())
        script += takes_path(flag) ? " -r" : " -x -a " + fish_quote(choices(flag));
      script += fmt::format(" -d {}\n", fish_quote(flag.help));
    }
  }
  return script +
         "complete -c leasekeeper -f -n '__fish_seen_subcommand_from completion' -a 'bash zsh fish'\n"
         "complete -c kubectl-leasekeeper -w leasekeeper\n";
}

int completion(const Arguments& arguments) {
  const auto shell = arguments.operands().size() == 1 ? arguments.operands().front() : "";
  if (shell != "bash" && shell != "zsh" && shell != "fish")
    throw UsageError("name one shell: bash, zsh or fish");
  show(shell == "bash" ? bash_script() : shell == "zsh" ? zsh_script() : fish_script());
  return 0;
}

}  // namespace

Command completion_command() {
  return {"completion",
          "bash|zsh|fish",
          "Print a script that completes commands and flags in a shell",
          {},
          completion};
}

}  // namespace leasekeeper::cli
