// Starting, freezing, killing and reaping real processes.
#include "process/tree.h"

#include <doctest/doctest.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/text.h"
#include "process/launch.h"
#include "process/reaper.h"
#include "support/files.h"
#include "support/process.h"

namespace leasekeeper::process {
namespace {

using support::eventually;

int await_exit(pid_t pid) {
  int status = 0;
  REQUIRE(::waitpid(pid, &status, 0) == pid);
  return exit_status(status);
}

std::string output_of(Process process) {
  Pipe pipe = make_pipe();
  process.descriptors = {{pipe.write.get(), STDOUT_FILENO}};
  const pid_t pid = start_process(process);
  pipe.write = {};
  auto output = read_all(pipe.read.get(), 4096, "the output");
  CHECK(await_exit(pid) == 0);
  return output;
}

struct Subreaper {
  Subreaper() { become_subreaper(); }

  ~Subreaper() {
    kill_all();
    ::prctl(PR_SET_CHILD_SUBREAPER, 0);
  }

  static void kill_all() {
    eventually("no child is left", [] {
      process::kill_all(Scope::descendants);
      while (::waitpid(-1, nullptr, WNOHANG) > 0) continue;
      return !has_children();
    });
  }

  static std::vector<pid_t> all() { return support::descendants(::getpid()); }
};

TEST_CASE_FIXTURE(Subreaper, "tree: a child in the caller's group is thawed") {
  const pid_t child = ::fork();
  REQUIRE(child >= 0);
  while (child == 0) ::pause();
  eventually("it is frozen", [&] { return freeze_all(Scope::descendants) && support::stopped(child); });
  CHECK(thaw_all(Scope::descendants));
  CHECK_FALSE(support::stopped(child));
}

TEST_CASE("tree: so is one whose group's leader is outside its PID namespace") {
  const auto output = output_of({.command = {"unshare", "--map-root-user", "--pid", "--fork", "--mount-proc",
                                             std::filesystem::read_symlink("/proc/self/exe"),
                                             "--test-case=tree: a child in the caller's group is thawed"}});
  CHECK(support::contains(output, " 1 passed"));
}

TEST_CASE("launch: words and variables arrive as they are") {
  CHECK(output_of({.command = {"printf", "%s|", "a b", "", "$HOME", "\"*"}}) == "a b||$HOME|\"*|");
  CHECK(output_of({.command = {"printenv", "HOME"}, .variables = {{"HOME", "x=y z"}}}) == "x=y z\n");
}

TEST_CASE("launch: no descriptor is inherited unasked") {
  const Fd inherited(::open("/dev/null", O_RDONLY));
  CHECK(output_of({.command = {"ls", "/proc/self/fd"}}) == "0\n1\n2\n3\n");  // the last is the listing's
}

TEST_CASE("launch: an exit code is told from a signal") {
  CHECK(await_exit(start_process({.command = {"sh", "-c", "exit 9"}})) == 9);
  CHECK(await_exit(start_process({.command = {"sh", "-c", "kill -9 $$"}})) == 137);
}

TEST_CASE_FIXTURE(Subreaper, "launch: a program that cannot be run gets a shell's exit code and a remedy") {
  const auto folder = support::make_directory("/tmp/leasekeeper-" + make_uuid());
  const auto script = [&](const std::string& text) {
    auto path = support::write_file(folder + "/script", text);
    ::chmod(path.c_str(), 0755);
    return path;
  };
  const auto check = [](const std::string& program, int status, const std::string& remedy) {
    try {
      start_process({.command = {program}});
      FAIL(program, " ran");
    } catch (const LaunchError& error) {
      CHECK(error.exit_status == status);
      CHECK(error.lasting);
      CHECK(support::contains(error.what(), program));
      CHECK(support::contains(error.what(), remedy));
    }
  };
  check("no-such-program", 127, "full path");
  check(folder, 126, "executable file");
  check(script("true\n"), 126, "#!");
  check(script("#!/bin/sh\r\ntrue\r\n"), 127, "CRLF");
  support::remove_tree(folder);
}

TEST_CASE_FIXTURE(Subreaper, "launch: a child that cannot exec runs none of our exit handlers") {
  const auto path = "/tmp/leasekeeper-" + make_uuid();
  std::FILE* const file = std::fopen(path.c_str(), "we");
  std::fputs("once", file);
  const std::pair keep_open{::fileno(file), ::fileno(file)};
  CHECK_THROWS_AS(
      start_process({.command = {"none"}, .program = "/no/such/program", .descriptors = {keep_open}}),
      LaunchError);
  ::wait(nullptr);
  std::fclose(file);
  CHECK(support::contents(path) == "once");
  support::remove_tree(path);
}

TEST_CASE_FIXTURE(Subreaper, "tree: orphans and other sessions are frozen and thawed and killed") {
  start_process({.command = {"sh", "-c", "(setsid sleep 600 &); setsid sleep 600 & sleep 600 & wait"}});
  const auto is_sleep = [](pid_t pid) {
    return support::contents("/proc/" + std::to_string(pid) + "/comm") == "sleep\n";
  };
  eventually("the tree has grown",
             [&] { return all().size() == 4 && std::ranges::count_if(all(), is_sleep) == 3; });
  const auto tree = all();

  eventually("the tree is frozen", [] { return freeze_all(Scope::descendants); });
  eventually("it shows as stopped", [&] { return std::ranges::all_of(tree, support::stopped); });
  thaw_all(Scope::descendants);
  CHECK(std::ranges::none_of(tree, support::stopped));
  kill_all();
  CHECK(std::ranges::none_of(tree, support::alive));
}

TEST_CASE_FIXTURE(Subreaper, "tree: a process that keeps forking does not escape a freeze") {
  start_process({.command = {"sh", "-c", "while :; do (setsid sleep 0.02 &); sleep 0.001; done"}});
  for (int round = 0; round < 10; ++round) {
    support::sleep_for(7ms);
    eventually("the tree is frozen", [] { return freeze_all(Scope::descendants); });
    const auto frozen = all();
    support::throughout(20ms, "nothing starts", [&] { return all() == frozen; });
    thaw_all(Scope::descendants);
  }
  CHECK(has_children());
}

TEST_CASE_FIXTURE(Subreaper,
                  "tree: a process is found by the base name of its first word and the oldest wins") {
  const auto name = ") S 1 (" + make_uuid();
  CHECK_FALSE(find_process(name));
  const Process sleeper{.command = {"/some/where/" + name, "600"}, .program = find_program("sleep")};
  const pid_t first = start_process(sleeper);
  support::sleep_for(30ms);  // The kernel counts start times in hundredths of a second.
  const pid_t second = start_process(sleeper);
  eventually("the first is found", [&] { return find_process(name) == first; });
  CHECK_FALSE(find_process(name.substr(1)));
  ::kill(first, SIGKILL);
  eventually("a zombie is passed over", [&] { return find_process(name) == second; });
}

TEST_CASE_FIXTURE(Subreaper, "reaper: zombies that nobody waits for are reaped") {
  Loop loop;
  const Reaper reaper(loop);
  start_process({.command = {"sh", "-c", "true & true & exit"}});
  Timer timer(loop, [&] { loop.stop(); });
  eventually("no zombie is left", [&] {
    timer.set_after(30ms);
    loop.run();
    return !has_children();
  });
  CHECK(all().empty());
}

}  // namespace
}  // namespace leasekeeper::process
