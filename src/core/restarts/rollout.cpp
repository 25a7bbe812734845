#include "core/restarts/rollout.h"

#include <iterator>
#include <sstream>
#include <utility>

#include "core/reporting/problem.h"

namespace leasekeeper {
namespace {

constexpr std::size_t remembered_revisions = 10;  // as a Deployment's revisionHistoryLimit
constexpr Duration progress_deadline = 10min;     // and its progressDeadlineSeconds
constexpr int most_attempts = 3;                  // another standby may win the Lease that we asked for

std::vector<std::string> proven_revisions(const Annotations& annotations) {
  const auto found = annotations.find(annotation::proven);
  std::istringstream words(found == annotations.end() ? "" : found->second);
  return {std::istream_iterator<std::string>(words), {}};
}

bool is_proven(std::string_view revision, const Annotations& annotations) {
  const auto all = proven_revisions(annotations);
  return std::find(all.begin(), all.end(), revision) != all.end();
}

}  // namespace

bool Rollout::advance(Step& step, const Situation& situation) {
  asks_ = false;
  const auto& record = situation.record;
  if (settings_.revision.empty() || proven_ || !record) return false;

  running_since_ = situation.running ? std::min(running_since_, step.now) : never;
  ready_since_ = situation.ready ? std::min(ready_since_, step.now) : never;
  proven_ = is_proven(settings_.revision, record->annotations) ||
            step.due_or_wake(ready_since_ + settings_.min_ready_time);
  if (proven_) return false;

  if (situation.leads) return !failed_ && fails_trial(step, situation);
  // Each trial costs the old leader its process, so one that went badly is not repeated.
  failed_ |= situation.recent_failures > 0;
  if (!record->holder.empty()) follow(step, *record, situation.identity);
  return false;
}

void Rollout::follow(Step& step, const LeaseRecord& record, const std::string& identity) {
  follows_stock_election_ |= !held_by_leasekeeper(record);
  const auto revision = record.annotation_value(annotation::revision);
  if (follows_stock_election_ || revision == settings_.revision) return;
  replaces_another_ = true;

  if (std::exchange(followed_term_, record.term) != record.term) {
    followed_since_ = step.now;
    asked_ = false;
  }
  if (record.annotation_value(annotation::next) == identity && !std::exchange(asked_, true)) {
    ++attempts_;
    step.decide(Decision::Kind::following, "asked " + record.holder + " to step down, so that revision " +
                                               settings_.revision + " can show that it works");
  }
  const bool busy =
      record.annotations.contains(annotation::step_down) || record.annotations.contains(annotation::pause);
  // A holder that is on trial itself gets its time first, or two revisions could keep cutting each other
  // short.
  const bool on_trial =
      !revision.empty() && !is_proven(revision, record.annotations) &&
      !step.due_or_wake(followed_since_ + settings_.checks.start_timeout + settings_.min_ready_time);
  asks_ = !failed_ && !asked_ && attempts_ < most_attempts && !busy && !on_trial;
}

bool Rollout::fails_trial(Step& step, const Situation& situation) {
  if (!replaces_another_) return false;
  const Duration longest =
      std::max(progress_deadline, settings_.checks.start_timeout) + settings_.min_ready_time;
  const bool crashes = situation.recent_failures >= crash_loop_failures;
  failed_ = crashes || step.due_or_wake(running_since_ + longest);
  if (failed_) {
    step.decide(Decision::Kind::yielded,
                "revision " + settings_.revision + (crashes ? " keeps failing" : " does not become ready") +
                    ", so the old one may lead again; roll back, or delete this pod for another trial",
                "stuck");
  }
  return failed_;
}

void Rollout::annotate(Annotations& annotations) const {
  annotations.erase(annotation::revision);
  if (settings_.revision.empty()) return;
  annotations[annotation::revision] = settings_.revision;
  if (!proven_ || is_proven(settings_.revision, annotations)) return;

  auto older = proven_revisions(annotations);
  older.resize(std::min(older.size(), remembered_revisions - 1));
  auto& all = annotations[annotation::proven] = settings_.revision;
  for (const auto& revision : older) all += " " + revision;
}

}  // namespace leasekeeper
