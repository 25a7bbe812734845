// status and completion.
#include "e2e/commands.h"

#include <fmt/core.h>
#include <unistd.h>

#include <atomic>

#include "support/scratch.h"

namespace leasekeeper::support {
namespace {

TEST_CASE("status: it gives the holder's report and its Events") {
  const Pair pair;
  const auto status = [&] {
    return Json::parse(on_lease(pair.site, {"status", "-o", "json"}, shared_api().admin_token()).output);
  };
  EVENTUALLY(status()["controller"].text() == "running" && contains(status()["events"].dump(), "Elected"));
  const auto json = status();
  CHECK(json["holder"].text() == pair.a.identity());
  CHECK(json["term"].integer() == pair.site.term());
  CHECK(json["mode"].text() == "exclusive");
  CHECK(json["pressure"].string());

  check_says(on_lease(pair.site, {"status"}, shared_api().admin_token()), 0, "Elected");
  check_says(on_lease(pair.site, {"status"}), 0, "not allowed to list events");
}

TEST_CASE("status: without --lease it lists every Lease, and shows other people's text harmlessly") {
  const Site site(shared_api());
  check_says(on_lease(site, {"status"}), 1, "there is no Lease");
  create_lease(site, "live", "other\\u001b[2J", 3600);
  create_lease(site, "stale", "gone", 15, "2020-01-01T00:00:00.000000Z");

  const auto table = run(command(site, {"status"}, shared_api().admin_token()));
  check_says(table, 0, "expired, not a leasekeeper");
  CHECK(lines(table.output).size() == 3);
  CHECK_FALSE(contains(table.output, "\x1b"));
  const auto json =
      Json::parse(run(command(site, {"status", "-o", "json"}, shared_api().admin_token())).output).items();
  REQUIRE(json.size() == 2);
  CHECK(json[0]["holder"].text() == "other\x1b[2J");
  CHECK(json[0]["expired"].boolean() == false);

  check_says(run(command(site, {"status"})), 1, "not allowed to list leases");
  check_says(run(command(site, {"status", "-n", "Not/Valid"})), 2, "--namespace");
  check_says(run(command(site, {"status", "live"})), 2, "--lease");
  check_says(run(command(site, {"-n", "x", "status"})), 2, "write the command first");
}

TEST_CASE("status: --watch prints each change until it is interrupted") {
  const Site site(shared_api(), least_rights());
  create_lease(site, site.lease_name(), "first", 3600);
  Process watch({.command = command(site, {"status", "--lease", site.lease_name(), "-w", "-o", "json"}),
                 .log = site.directory() + "/watch.log"});
  EVENTUALLY(watch.logged("first"));
  site.api().patch(site.lease_path(), R"({"spec":{"holderIdentity":"second"}})");
  EVENTUALLY(watch.logged("second"));
  watch.signal(SIGINT);
  CHECK(watch.wait() == 0);
  CHECK(lines(watch.log()).size() == 2);
}

TEST_CASE("status: it waits out a 429, and follows a list from page to page") {
  const auto page = [](const std::string& name, const std::string& next) {
    return http_reply(200, fmt::format(R"({{"kind":"LeaseList","metadata":{{"continue":"{}"}},"items":[
        {{"metadata":{{"name":"{}","uid":"u","resourceVersion":"1"}}}}]}})",
                                       next, name));
  };
  const int port = reserve_port();
  std::atomic<int> requests = 0;
  const HttpServer server(port, [&](const std::string& head, const auto& send) {
    send(++requests == 1                    ? http_reply(429, "Too many requests")
         : contains(head, "continue=a%2Fb") ? page("second", "")
                                            : page("first", "a/b"));
  });
  const auto kubeconfig = shared_api().write_kubeconfig(scratch_directory("mock") + "/kubeconfig",
                                                        "http://" + address(port), "unused");
  const auto finished = run({built("leasekeeper"), "status", "--kubeconfig", kubeconfig});
  check_says(finished, 0, "\nfirst ");
  check_says(finished, 0, "\nsecond ");
}

TEST_CASE("status: it is in colour only on a terminal") {
  const Site site(shared_api());
  create_lease(site, site.lease_name(), "holder", 3600);
  std::string line;
  for (const auto& word : command(site, {"status", "--lease", site.lease_name()})) line += "'" + word + "' ";
  const Words on_terminal{"script", "--quiet", "--command", line, "/dev/null"};
  CHECK(contains(run(on_terminal, {{"TERM", "xterm"}}).output, "\x1b[1mHOLDER"));
  CHECK(contains(run(on_terminal, {{"TERM", "xterm"}, {"NO_COLOR", "1"}}).output, " HOLDER"));
}

TEST_CASE("status: it works as a kubectl plugin") {
  const Site site(shared_api());
  create_lease(site, site.lease_name(), "the-holder", 3600);
  checked(::symlink(built("leasekeeper").c_str(), (site.directory() + "/kubectl-leasekeeper").c_str()),
          "symlink");
  auto words =
      command(site, {"leasekeeper", "status", "-n", site.name_space(), "--lease", site.lease_name()});
  words.front() = "kubectl";
  check_says(run(Words{"env", "PATH=" + site.directory() + ":" + environment("PATH")} + words), 0,
             "the-holder");
}

std::string script_for(const std::string& shell) {
  return must_run({built("leasekeeper"), "completion", shell});
}

TEST_CASE("completion: bash offers commands, flags and choices") {
  const auto complete = [script = script_for("bash")](const std::string& words) {
    return run({"bash"}, {},
               script + fmt::format("COMP_WORDS=(leasekeeper {}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n"
                                    "_leasekeeper; echo \"${{COMPREPLY[*]}}\"",
                                    words))
        .output;
  };
  CHECK(complete("st") == "status step-down\n");
  CHECK(complete("pause --f") == "--for\n");
  CHECK(complete("status -o ''") == "table json\n");
  CHECK(complete("status --output = j") == "json\n");
  check_says(run({built("leasekeeper"), "completion", "csh"}), 2, "bash, zsh or fish");
}

// zsh completes only on a terminal. There the command is a function that shows what it was given.
TEST_CASE("completion: zsh offers commands, flags and choices") {
  const auto home = scratch_directory("home");
  write_file(home + "/.zshrc", "autoload compinit; compinit -u -D\n" + script_for("zsh") +
                                   "leasekeeper() { echo \"got $* end\" }\n"
                                   "zle-line-init() { echo ready }; zle -N zle-line-init\n");
  const auto session = run({"zsh", "-f"}, {{"HOME", home}, {"TERM", "xterm"}}, R"(
    zmodload zsh/zpty
    zpty shell zsh -d -i
    zpty -r shell seen '*ready*'
    zpty -w shell $'leasekeeper stat\t--outp\tj\t'
    zpty -r shell seen '*got * end*'
    echo $seen)");
  check_says(session, 0, "got status --output=json end");
}

TEST_CASE("completion: fish offers commands, flags and choices") {
  const Environment home{{"HOME", scratch_directory("home")}};
  const auto complete = [&](const std::string& line) {
    return run({"fish", "--no-config"}, home, script_for("fish") + "complete -C '" + line + "'");
  };
  check_says(complete("leasekeeper doc"), 0, "doctor");
  check_says(complete("leasekeeper pause --f"), 0, "--for");
  check_says(complete("kubectl-leasekeeper status --output j"), 0, "json");
}

}  // namespace
}  // namespace leasekeeper::support
