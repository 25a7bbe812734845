#include "kube/credentials.h"

#include <doctest/doctest.h>
#include <unistd.h>

#include <csignal>

#include "base/json.h"
#include "kube/api.h"
#include "kube/fixtures.h"
#include "support/files.h"
#include "support/process.h"

namespace leasekeeper::kube {
namespace {

using support::contains;

const std::string nowhere = "server: 'https://127.0.0.1:1'";

std::string print_status(const std::string& status) {
  return R"(echo '{"kind":"ExecCredential","apiVersion":"client.authentication.k8s.io/v1","status":{)" +
         status + "}}'\n";
}

struct Account : Sandbox {
  void start(const std::string& user) {
    credentials.emplace(loop, load_cluster({write("config", kubeconfig_with(nowhere, user))}));
  }

  // The plugin runs the file "script" in the sandbox.
  void start_plugin(const std::string& script, const std::string& command = "sh") {
    write("script", script);
    start(
        "exec: {apiVersion: client.authentication.k8s.io/v1, command: " + command +
        ", args: [-c, 'cd && . ./script'], env: [{name: GREETING, value: hello}], provideClusterInfo: true, "
        "installHint: get it there}");
    credentials->refresh();
  }

  std::string token() {
    credentials->refresh();
    return credentials->token();
  }

  void await_token(const std::string& wanted) {
    run_until(loop, [&] { return credentials->token() == wanted; });
  }

  std::string await_error() {
    run_until(loop, [&] { return !credentials->plugin_error().empty(); });
    return credentials->plugin_error();
  }

  std::string file(const std::string& name) const { return support::contents(folder() + "/" + name); }

  Loop loop;
  std::optional<Credentials> credentials;
};

TEST_CASE_FIXTURE(Account, "credentials: a token file is followed, and a bad one is waited out") {
  write("token", "one");
  start("tokenFile: token");
  write("token", "");
  CHECK(token() == "one");
  support::remove_tree(folder() + "/token");
  CHECK(token() == "one");
  write("token", "two");
  CHECK(token() == "two");
}

TEST_CASE_FIXTURE(Account,
                  "credentials: a kubeconfig from a pipe is read once, and its token file followed") {
  const auto config = kubeconfig_with(nowhere, "tokenFile: " + write("token", "one"));
  Pipe pipe = make_pipe();
  REQUIRE(::write(pipe.write.get(), config.data(), config.size()) == std::ssize(config));
  pipe.write = {};
  credentials.emplace(loop, load_cluster({"/dev/fd/" + std::to_string(pipe.read.get())}));
  write("token", "two");
  CHECK(token() == "two");
}

TEST_CASE_FIXTURE(Account, "credentials: a file that the kubeconfig names before it is there is waited for") {
  start("token: one");
  write("config", kubeconfig_with(nowhere, "tokenFile: later"));
  CHECK(token() == "one");
  write("later", "two");
  support::eventually("the file is read", [&] { return token() == "two"; });
}

TEST_CASE_FIXTURE(Account, "credentials: a rewritten kubeconfig is followed, but never to another cluster") {
  start("token: one");
  write("config", "clusters: [");
  CHECK(token() == "one");
  write("config", kubeconfig_with("server: 'https://127.0.0.1:2'", "token: other"));
  CHECK(token() == "one");

  auto switched = kubeconfig_with(nowhere, "token: two");
  write("config", switched.replace(0, switched.find('\n'), "current-context: elsewhere"));
  CHECK(token() == "two");
}

TEST_CASE_FIXTURE(Account, "plugin: it gets its variables, the cluster and no blocked signals") {
  const SignalWatch blocked(loop, {SIGWINCH}, [](int /*signal*/) {});
  start_plugin(
      "echo \"$KUBERNETES_EXEC_INFO\" >info; echo $GREETING >greeting\n"
      "while read -r line; do echo \"$line\"; done </proc/$$/status >status\n" +
      print_status(R"("token":"one","clientCertificateData":"c","clientKeyData":"k")"));
  CHECK_FALSE(credentials->usable());
  await_token("one");
  CHECK(credentials->tls().key == "k");
  CHECK(file("greeting") == "hello\n");
  CHECK(Json::parse(file("info"))["spec"]["cluster"]["server"].text() == "https://127.0.0.1:1");
  CHECK(contains(file("status"), "SigBlk:\t0000000000000000"));
}

TEST_CASE_FIXTURE(Account, "plugin: it is run again ahead of the expiry, and a failure keeps the old token") {
  start_plugin("echo 'exit 3' >next; mv next script\n" +
               print_status(R"~("token":"one","expirationTimestamp":"'$(date -u -d +5sec +%FT%TZ)'")~"));
  CHECK(contains(await_error(), "status 3"));
  CHECK(token() == "one");
  write("script", print_status(R"("token":"two")"));
  await_token("two");
}

TEST_CASE_FIXTURE(Account, "plugin: a token with no expiry is replaced after a 401") {
  start_plugin(print_status(R"("token":"one")"));
  await_token("one");
  write("script", print_status(R"("token":"two")"));
  credentials->note_refusal();
  await_token("two");
}

TEST_CASE_FIXTURE(Account, "plugin: each way to fail is named, and its output is not") {
  for (const auto& fault : std::vector<std::pair<std::string, std::string>>{
           {"echo secret", "no ExecCredential"},
           {"yes secret", "printed over"},
           {"kill -9 $$", "status 137"},
           {print_status(R"("clientKeyData":"secret")"), "neither a token"},
           {print_status(R"("token":"secret\u0001")"), "must hold a token"},
       }) {
    start_plugin(fault.first);
    const auto error = await_error();
    CAPTURE(error);
    CHECK(contains(error, fault.second));
    CHECK_FALSE(contains(error, "secret"));
  }
  start_plugin("", "./absent");
  CHECK(contains(await_error(), "get it there"));
}

TEST_CASE_FIXTURE(Account, "plugin: one that hangs holds up no timeout, and dies with its client") {
  start_plugin("sleep 100 & echo $! >child; wait");
  run_until(loop, [&] { return file("child").ends_with('\n'); });
  const pid_t child = std::stoi(file("child"));

  ApiClient api(loop, credentials->cluster());
  std::optional<ApiReply> reply;
  const auto call =
      api.send({.path = "/version", .options = {100ms}}, [&](ApiReply got) { reply = std::move(got); });
  run_until(loop, [&] { return reply.has_value(); });
  CHECK(reply->outcome == Outcome::unreachable);

  credentials.reset();
  run_until(loop, [&] { return !support::alive(child); });
}

}  // namespace
}  // namespace leasekeeper::kube
