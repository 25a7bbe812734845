#include "field/program.h"

#include <fmt/core.h>

#include "base/file.h"

namespace leasekeeper::field {
namespace {

std::map<std::string, Program>& list() {
  static std::map<std::string, Program> programs;
  return programs;
}

}  // namespace

Listed::Listed(Program program) {
  const auto name = program.name;
  list().emplace(name, std::move(program));
}

Programs all_programs() {
  Programs programs;
  for (const auto& [name, program] : list()) programs.push_back(&program);
  return programs;
}

std::string installed(const std::string& path) { return environment("FIELD_HOME") + "/" + path; }

bool answers(const std::string& host, const Page& page, Duration timeout) {
  const auto url = fmt::format("{}://{}:{}{}", page.https ? "https" : "http", host, page.port, page.path);
  if (!page.https) return fetch({.url = url, .headers = {"Connection: close"}, .timeout = timeout}).ok();
  // Like the kubelet, it verifies no certificate.
  return Process(
             {.command = {"curl", "--fail", "--insecure", "--max-time", std::to_string(timeout / 1s), url},
              .log = "/dev/null"})
             .wait() == 0;
}

}  // namespace leasekeeper::field
