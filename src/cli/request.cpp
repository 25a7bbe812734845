#include "cli/request.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "cli/cluster_flags.h"
#include "cli/lease_facts.h"
#include "cli/terminal.h"

namespace leasekeeper::cli {
namespace {

constexpr Duration poll_interval = 250ms;
constexpr Duration least_patience = 10s;
constexpr std::size_t longest_reason = 256;

void assign(Annotations& annotations, const std::string& key, const std::string& value) {
  annotations.erase(key);
  if (!value.empty()) annotations[key] = value;
}

std::string only_lease_name(const Arguments& arguments) {
  refuse_operands(arguments);
  return read_lease_name(arguments);
}

// As the API server knows us. It tells anybody, from Kubernetes 1.28.
std::string own_name(Session& session) {
  const auto reply = session.call_once(
      {.method = "POST", .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews", .body = "{}"});
  const auto name = Json::parse(reply.body)["status"]["userInfo"]["username"].text();
  return name.empty() ? "an unknown user" : name;
}

std::string summary(const LeaseRecord& lease) {
  if (lease.holder.empty()) return "the Lease is free";
  const auto state = current_report(lease, annotation::controller);
  return fmt::format("{} holds term {}{}", lease.holder, lease.term,
                     state.empty() ? "" : "; its controller is " + state);
}

}  // namespace

Flags with_request_flags(Flags more) {
  more.push_back({"timeout", "DURATION", "2m", "How long to wait for the result"});
  more.push_back({"reason", "TEXT", "", "Why, for `leasekeeper status` to show beside your name"});
  return with_cluster_flags(std::move(more));
}

Request::Request(const Arguments& arguments, const std::string& kind)
    : name_(only_lease_name(arguments)),
      timeout_(arguments.duration("timeout")),
      session_(kube::load_cluster(read_cluster_choice(arguments)),
               std::clamp(timeout_, least_patience, Session::usual_timeout)) {
  if (timeout_ == 0s) arguments.reject("timeout", "give the holder some time to obey");
  const auto& reason = arguments.text("reason");
  if (reason.size() > longest_reason)
    arguments.reject("reason", fmt::format("use {} bytes at most", longest_reason));
  if (!refresh()) throw std::runtime_error(error_);
  signature_ = fmt::format(R"({{"request":"{}","by":{},"reason":{},"time":"{}"}})", kind,
                           json_quote(own_name(session_)), json_quote(reason),
                           format_time(std::chrono::system_clock::now()));
  first_ = lease_;
  deadline_ = now() + timeout_;
  narrate();
}

void Request::require_leasekeeper() const {
  if (lease_.holder.empty()) {
    throw std::runtime_error(
        fmt::format("nobody holds the Lease \"{}\", so nobody would obey: start a replica first", name_));
  }
  if (!held_by_leasekeeper(lease_)) {
    throw std::runtime_error(
        fmt::format("the holder of \"{}\", {}, is not a leasekeeper that keeps it, and takes no requests: "
                    "use kubectl on its pod",
                    name_, lease_.holder));
  }
}

bool Request::in_same_term() const {
  return lease_.uid == first_.uid && lease_.holder == first_.holder && lease_.term == first_.term;
}

void Request::require_same_term() const {
  if (in_same_term()) return;
  throw TermEnded(fmt::format("term {} ended first, and now {}: ask again if that is still needed",
                              first_.term, summary(lease_)));
}

void Request::ask_holder(const std::string& key) {
  auto value = fmt::format("{}:{}", lease_.term, make_uuid());
  const auto obeyed_before = std::string(lease_.annotation_value(annotation::obeyed));
  ask(key, value, [&](const LeaseRecord& lease) {
    if (lease.annotation_value(annotation::obeyed) == value) return true;
    require_same_term();
    // A later request may have been obeyed too, between two of our reads.
    return lease.annotation_value(key) != value &&
           lease.annotation_value(annotation::obeyed) != obeyed_before;
  });
}

void Request::ask(const std::string& key, std::string& value, const Test& obeyed) {
  std::string previous;
  // A live holder renews, and so reads the request, well within one duration.
  const Duration patience =
      std::min(std::max(2 * std::min(lease_.duration, timeout_), least_patience), timeout_);
  bool written = false;
  try {
    change([&](Annotations& annotations) {
      // A write whose answer was lost may have been obeyed already.
      if (written && obeyed(lease_)) return;
      require_same_term();
      // Replacing a request that waits would leave its sender without an answer.
      if (auto waiting = pending_request(lease_, key); !waiting.empty()) value = std::move(waiting);
      previous = lease_.annotation_value(key) == value ? "" : lease_.annotation_value(key);
      annotations[key] = value;
      sign(annotations);
      written = true;
    });
    say("asked " + first_.holder);
    if (await_until(std::min(now() + patience, deadline_), obeyed)) return;
  } catch (const Interrupted&) {
    if (!withdraw(key, value, previous, obeyed)) throw;
    throw std::runtime_error("interrupted, and the request is withdrawn");
  }
  const auto trouble = last_trouble();
  if (!withdraw(key, value, previous, obeyed)) return;
  throw std::runtime_error(
      fmt::format("{} did not obey within {}{}, so the request is withdrawn: see that replica's log, and "
                  "`leasekeeper status`",
                  first_.holder, format_duration(patience), trouble));
}

// False if it was obeyed at the last moment.
bool Request::withdraw(const std::string& key, const std::string& value, const std::string& previous,
                       const Test& obeyed) {
  deadline_ = std::max(deadline_, now() + least_patience);
  bool too_late = false;
  try {
    refresh();
    change([&](Annotations& annotations) {
      too_late = obeyed(lease_);
      if (too_late || lease_.annotation_value(key) != value) return;
      assign(annotations, key, previous);
      assign(annotations, annotation::requested, std::string(first_.annotation_value(annotation::requested)));
    });
  } catch (const TermEnded&) {
    throw;  // and the request has lapsed with it
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(fmt::format(
        "the request may still stand; to withdraw it, remove the annotation {}: {}", key, error.what()));
  }
  return !too_late;
}

void Request::change(const std::function<void(Annotations&)>& edit) {
  for (bool current = error_.empty();; current = refresh()) {
    if (current) {
      auto annotations = lease_.annotations;
      edit(annotations);
      if (annotations == lease_.annotations) return;
      auto reply = session_.annotate_lease(name_, lease_, annotations);
      if (reply.record) {
        lease_ = std::move(*reply.record);
        return;
      }
      if (is_refusal(reply.outcome)) throw std::runtime_error(reply.error);
      error_ = reply.error;
      // After a conflict at once, since the next renewal is then furthest away.
      retry_after_ = reply.outcome == Outcome::conflict ? 0s : std::max(reply.retry_after, poll_interval);
    }
    if (now() >= deadline_) throw std::runtime_error("cannot change the Lease: " + error_);
    session_.sleep(
        std::min(current ? retry_after_ : std::max(retry_after_, poll_interval), deadline_ - now()));
  }
}

void Request::await(const std::string& what, const Test& done) {
  if (await_until(deadline_, done)) return;
  throw std::runtime_error(
      fmt::format("gave up after {} of waiting for {}{}: `leasekeeper status --lease {}` shows why",
                  format_duration(timeout_), what, last_trouble(), name_));
}

bool Request::await_until(Time limit, const Test& done) {
  while (!done(lease_)) {
    if (now() >= limit) return false;
    session_.sleep(std::min(std::max(retry_after_, poll_interval), limit - now()));
    if (refresh()) narrate();
  }
  return true;
}

// False after a failure that may pass.
bool Request::refresh() {
  auto reply = session_.read_lease(name_);
  if (reply.outcome == Outcome::not_found || is_refusal(reply.outcome)) throw std::runtime_error(reply.error);
  error_ = reply.error;
  retry_after_ = reply.retry_after;
  if (reply.record) lease_ = *reply.record;
  return reply.record.has_value();
}

void Request::narrate() {
  if (const auto line = summary(lease_); std::exchange(narrated_, line) != line) say(line);
}

std::string Request::last_trouble() const { return error_.empty() ? "" : " (" + error_ + ")"; }

}  // namespace leasekeeper::cli
