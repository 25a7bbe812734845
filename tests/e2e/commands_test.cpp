// status and completion.
#include "e2e/commands.h"

#include <fmt/core.h>
#include <unistd.h>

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

TEST_CASE("completion: zsh and fish load their scripts") {
  const Environment home{{"HOME", scratch_directory("home")}};
  check_says(run({"zsh", "-f"}, home,
                 "autoload compinit; compinit -u -D\n" + script_for("zsh") + "echo $_comps[leasekeeper]"),
             0, "_leasekeeper");
  check_says(
      run({"fish", "--no-config"}, home, script_for("fish") + "complete -C 'leasekeeper status --output j'"),
      0, "json");
}

}  // namespace
}  // namespace leasekeeper::support
