#include "cli/values.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <strings.h>

#include <charconv>
#include <cstring>
#include <utility>

#include "kube/leases.h"
#include "kube/url.h"
#include "process/line_matcher.h"

namespace leasekeeper::cli {
namespace {

constexpr std::size_t most_patterns = 32;
constexpr std::size_t longest_pattern = 512;
constexpr std::size_t longest_command = 8192;

}  // namespace

int read_signal(const Arguments& arguments, const std::string& flag) {
  const auto& text = arguments.text(flag);
  if (text.empty() && flag != "stop-signal") return 0;
  const char* wanted = text.c_str() + (::strncasecmp(text.c_str(), "SIG", 3) == 0 ? 3 : 0);
  for (int signal = 1; signal < NSIG; ++signal) {
    const char* known = ::sigabbrev_np(signal);
    if (text != std::to_string(signal) && (known == nullptr || ::strcasecmp(known, wanted) != 0)) continue;
    if (signal == SIGSTOP || (signal == SIGKILL && flag != "stop-signal")) {
      arguments.reject(flag, "choose a signal that the controller can handle, such as USR1");
    }
    return signal;
  }
  arguments.reject(flag, "write a signal's name or number, such as TERM or USR1");
}

std::string read_url(const Arguments& arguments, const std::string& flag) {
  if (!arguments.given(flag)) return "";
  if (const auto problem = kube::url_problem(arguments.text(flag)); !problem.empty()) {
    arguments.reject(flag, problem + "; write a URL such as http://127.0.0.1:8081/healthz");
  }
  return arguments.text(flag);
}

// A shell's quoting and nothing else of a shell: wordexp would expand variables and globs in the keeper's
// container, and the command runs in the controller's.
std::vector<std::string> read_words(const Arguments& arguments, const std::string& flag) {
  const auto& text = arguments.text(flag);
  if (text.size() > longest_command) arguments.reject(flag, "put a command of this length in a script");

  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quote == 0 && std::strchr(" \t\r\n", letter) != nullptr) {
      in_word = false;
      continue;
    }
    const char next = text[at + 1];
    if (letter == '\\' && next == '\n' && quote != '\'') {
      ++at;
      continue;
    }
    if (!std::exchange(in_word, true)) words.emplace_back();

    if (letter == '\\' && next != 0 &&
        (quote == 0 || (quote == '"' && std::strchr("\"\\$`", next) != nullptr))) {
      words.back() += text[++at];
    } else if (quote == 0 ? letter == '\'' || letter == '"' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else if (quote == 0 && std::strchr("|&;<>`", letter) != nullptr) {
      arguments.reject(flag,
                       fmt::format("no shell runs this, so {} has no meaning; write sh -c '...'", letter));
    } else {
      words.back() += letter;
    }
  }
  if (quote != 0) arguments.reject(flag, fmt::format("close the {} quote", quote));
  return words;
}

std::vector<std::string> read_patterns(const Arguments& arguments, const std::string& flag) {
  const auto& patterns = arguments.list(flag);
  if (patterns.size() > most_patterns)
    arguments.reject(flag, fmt::format("give {} patterns at most", most_patterns));
  for (const auto& pattern : patterns) {
    const auto problem = pattern.size() > longest_pattern
                             ? fmt::format("it is over {} bytes", longest_pattern)
                             : process::pattern_problem(pattern);
    if (!problem.empty()) {
      throw UsageError(fmt::format("--{} \"{}\": {}; write a pattern in RE2 syntax", flag, pattern, problem));
    }
  }
  return patterns;
}

LeaseName read_qualified_lease(const Arguments& arguments, const std::string& flag) {
  if (!arguments.given(flag)) return {};
  const auto& text = arguments.text(flag);
  const auto slash = text.find('/');
  LeaseName lease{.name = text};
  if (slash != std::string::npos) lease = {text.substr(0, slash), text.substr(slash + 1)};

  auto problem = kube::lease_name_problem(lease.name);
  if (problem.empty() && slash != std::string::npos) problem = kube::namespace_problem(lease.namespace_name);
  if (!problem.empty()) arguments.reject(flag, problem);
  return lease;
}

keeper::ListenAddress read_address(const Arguments& arguments, const std::string& flag) {
  const std::string_view text = arguments.text(flag);
  const auto colon = text.rfind(':');
  keeper::ListenAddress address{.host = std::string(text.substr(0, colon))};
  if (address.host == "localhost") address.host = "127.0.0.1";
  const bool bracketed = address.host.starts_with('[') && address.host.ends_with(']');
  if (bracketed) address.host = address.host.substr(1, address.host.size() - 2);

  in6_addr bytes{};
  const bool good_host =
      address.host.empty() || ::inet_pton(bracketed ? AF_INET6 : AF_INET, address.host.c_str(), &bytes) == 1;
  const auto port = text.substr(colon + 1);
  const auto [end, error] = std::from_chars(port.begin(), port.end(), address.port);
  if (colon == std::string_view::npos || !good_host || error != std::errc{} || end != port.end()) {
    arguments.reject(flag, "write an IP address and a port, such as :4040, 127.0.0.1:4040 or [::1]:4040");
  }
  return address;
}

}  // namespace leasekeeper::cli
