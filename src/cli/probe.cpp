#include <unistd.h>

#include <stdexcept>
#include <thread>

#include "base/child.h"
#include "cli/commands.h"
#include "cli/values.h"
#include "kube/http.h"

namespace leasekeeper::cli {
namespace {

// Half of a probe's default timeout, which leaves the command its turn if the keeper is stopped.
constexpr Duration patience = 500ms;
constexpr Duration retry_interval = 50ms;

bool answers(const std::string& url) {
  Loop loop;
  kube::HttpClient http(loop);
  int status = 0;
  const auto call = http.send({.url = url, .timeout = patience}, [&](const kube::HttpResponse& response) {
    status = response.status;
    loop.stop();
  });
  loop.run();
  return status == 200;
}

int probe(const Arguments& arguments) {
  const auto url = read_url(arguments, "url");
  if (url.empty()) throw UsageError("--url is missing: give one of the keeper's routes");
  for (const Time limit = now() + arguments.duration("wait");; std::this_thread::sleep_for(retry_interval)) {
    if (answers(url)) return 0;
    if (now() >= limit) break;
  }
  if (arguments.command().empty()) throw std::runtime_error(url + " does not answer 200");

  const auto& words = arguments.command();
  const auto argv = pointers_to(words);
  return checked(::execvp(argv.front(), argv.data()), "cannot run " + words.front());
}

}  // namespace

Command probe_command() {
  return {"probe",
          "--url URL [--wait DURATION] [-- COMMAND]",
          "For an exec probe: pass if the keeper answers 200, else run the command",
          {{"url", "URL", "", "One of the keeper's routes, such as /healthz or /paused"},
           {"wait", "DURATION", "0s", "How long to go on asking, as the keeper's postStart hook does"}},
          probe};
}

}  // namespace leasekeeper::cli
