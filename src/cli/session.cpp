#include "cli/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <optional>
#include <utility>

#include "base/text.h"
#include "kube/leases.h"
#include "kube/pods.h"
#include "kube/url.h"

namespace leasekeeper::cli {
namespace {

constexpr int most_attempts = 5;
constexpr Duration progress_interval = 3s;
constexpr int page_size = 500;
constexpr int most_pages = 100;
constexpr std::size_t largest_page = 32 << 20;

}  // namespace

Session::Session(kube::Cluster cluster, Duration call_timeout)
    : call_timeout_(call_timeout),
      api_(loop_, std::move(cluster)),
      signals_(loop_, {SIGINT, SIGTERM}, [this](int /*signal*/) {
        interrupted_ = true;
        loop_.stop();
      }) {}

void Session::show_progress() { progress_timer_.set_after(progress_interval); }

void Session::report_progress() {
  const auto& [call, listed, rejections] = progress_;
  fmt::print(stderr, "leasekeeper: after {}s, waiting for {}{}{}\n", (now() - began_) / 1s, printable(call),
             listed == 0 ? "" : fmt::format(", with {} listed so far", listed),
             rejections == 0 ? ""
                             : fmt::format("; the API server answered 429, so this is try {} of {}",
                                           rejections + 1, most_attempts));
  show_progress();
}

// `start` is given the callback for the reply, and returns what keeps the work alive.
template <typename Reply, typename Start>
Reply Session::await(Start start) {
  std::optional<Reply> result;
  const auto work = start([&](Reply reply) {
    result = std::move(reply);
    loop_.stop();
  });
  loop_.run();
  if (std::exchange(interrupted_, false)) throw Interrupted();
  return std::move(result).value();
}

template <typename Attempt>
auto Session::past_throttling(Attempt attempt) {
  const Time deadline = now() + call_timeout_;
  for (int count = 1;; ++count) {
    auto reply = attempt();
    const auto wait = std::max<Duration>(reply.retry_after, 1s);
    if (reply.outcome != Outcome::throttled || count == most_attempts || now() + wait > deadline) {
      progress_.rejections = 0;
      return reply;
    }
    progress_.rejections = count;
    sleep(wait);
  }
}

kube::ApiReply Session::call(const kube::ApiRequest& request) {
  return past_throttling([&] { return call_once(request); });
}

kube::ApiReply Session::call_once(kube::ApiRequest request) {
  request.options.timeout = call_timeout_;
  progress_.call = request.method + " " + request.path.substr(0, request.path.find('?'));
  return await<kube::ApiReply>([&](auto on_done) { return api_.send(std::move(request), on_done); });
}

std::string Session::list(const kube::ApiRequest& request, const std::function<void(const Json&)>& on_item) {
  std::string position;
  std::size_t listed = 0;
  for (int page = 0; page < most_pages; ++page) {
    auto next = request;
    next.path = kube::with_query(next.path,
                                 fmt::format("limit={}&continue={}", page_size, kube::url_escape(position)));
    next.body_limit = largest_page;
    progress_.listed = listed;
    const auto reply = call(next);
    progress_.listed = 0;
    if (reply.outcome != Outcome::ok) return reply.error;

    const auto body = Json::parse(reply.body);
    if (!body["kind"].text().ends_with("List"))
      return "the reply is not a list: check that the address is an API server's";
    for (const auto& item : body["items"].items()) {
      on_item(item);
      ++listed;
    }
    position = body["metadata"]["continue"].text();
    if (position.empty()) return "";
  }
  return fmt::format("the list has over {} items", page_size * most_pages);
}

LeaseReply Session::read_lease(const std::string& name, const std::string& other_namespace) {
  const auto& place = other_namespace.empty() ? namespace_name() : other_namespace;
  kube::LeaseClient lease(api_, place, name);
  progress_.call = "GET " + kube::leases_path(place) + "/" + name;
  auto reply = past_throttling(
      [&] { return await<LeaseReply>([&](auto on_done) { return lease.read({call_timeout_}, on_done); }); });
  if (reply.outcome == Outcome::not_found) {
    reply.error = fmt::format(
        "there is no Lease \"{}\" in namespace \"{}\": `leasekeeper status` lists them, and -n chooses the "
        "namespace",
        name, place);
  }
  return reply;
}

LeaseReply Session::annotate_lease(const std::string& name, const LeaseRecord& base,
                                   const Annotations& annotations) {
  kube::LeaseClient lease(api_, namespace_name(), name);
  return await<LeaseReply>(
      [&](auto on_done) { return lease.annotate(base, annotations, {call_timeout_}, on_done); });
}

void Session::sleep(Duration span) {
  await<bool>([&](auto on_done) {
    auto timer = std::make_unique<Timer>(loop_, [on_done] { on_done(true); });
    timer->set_after(span);
    return timer;
  });
}

Flag pod_namespace_flag() {
  return {"pod-namespace", "NS", "",
          "Where the pods and their Events are (default: this pod's, or the Lease's)"};
}

std::string read_pod_namespace(const Arguments& arguments, const Session& session) {
  if (!arguments.given("pod-namespace")) {
    const auto pod = kube::own_pod();
    return pod.name.empty() || pod.namespace_name.empty() ? session.namespace_name() : pod.namespace_name;
  }
  const auto& name = arguments.text("pod-namespace");
  if (const auto problem = kube::namespace_problem(name); !problem.empty())
    arguments.reject("pod-namespace", problem);
  return name;
}

void refuse_operands(const Arguments& arguments) {
  if (arguments.operands().empty()) return;
  throw UsageError(
      fmt::format("unexpected \"{}\": name the Lease with --lease", arguments.operands().front()));
}

}  // namespace leasekeeper::cli
