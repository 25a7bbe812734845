#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/doctor/candidates.h"
#include "cli/doctor/checks.h"
#include "cli/lease_facts.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "keeper/api_access.h"

namespace leasekeeper::cli {
namespace {

using doctor::Grade;

// Prints findings as they come, since a slow server is one of the reasons to be here. JSON comes at the end.
class Tally {
 public:
  explicit Tally(const Arguments& arguments) : as_json_(arguments.text("output") == "json") {}

  void add(std::string_view check, const doctor::Diagnoses& findings) {
    static const std::array<Cell, 3> labels{
        {{"ok", Colour::green}, {"warning", Colour::yellow}, {"fault", Colour::red}}};
    for (const auto& finding : findings) {
      faults_ += finding.grade == Grade::fault ? 1 : 0;
      warnings_ += finding.grade == Grade::warning ? 1 : 0;
      const auto& [verdict, colour] = labels.at(static_cast<std::size_t>(finding.grade));
      if (as_json_) {
        findings_.push_back(fmt::format(R"({{"check":{},"verdict":"{}","text":{},"remedy":{}}})",
                                        json_quote(check), verdict, json_quote(finding.text),
                                        json_quote(finding.remedy)));
        continue;
      }
      show(fmt::format("{}  {}: {}\n", paint({fmt::format("{:7}", verdict), colour}), check,
                       printable(finding.text)));
      if (!finding.remedy.empty()) say("         remedy: " + finding.remedy);
    }
  }

  void add_rows(const std::vector<NamedLease>& leases) {
    if (!as_json_)
      return show((leases.empty() ? "leasekeeper serves no Lease.\n" : fleet_table(leases)) + "\n");
    for (const auto& lease : leases) rows_.push_back("{" + json_members(lease) + "}");
  }

  void add_candidates(const std::vector<doctor::Candidate>& candidates, const kube::ClusterChoice& cluster) {
    if (!as_json_) return show(candidates_text(candidates, cluster));
    candidates_ = candidates_json(candidates, cluster);
  }

  bool has_faults() const { return faults_ > 0; }

  // Returns the exit code.
  int finish() const {
    if (as_json_) {
      show(fmt::format(R"({{"leases":[{}],"withoutKeeper":{},"findings":[{}],"faults":{},"warnings":{}}})"
                       "\n",
                       fmt::join(rows_, ","), candidates_, fmt::join(findings_, ","), faults_, warnings_));
    } else {
      show("\n");
      say(fmt::format("{} fault{}, {} warning{}", faults_, faults_ == 1 ? "" : "s", warnings_,
                      warnings_ == 1 ? "" : "s"),
          Colour::bold);
    }
    return has_faults() ? 1 : 0;
  }

 private:
  bool as_json_;
  std::vector<std::string> rows_;
  std::string candidates_ = "[]";
  std::vector<std::string> findings_;
  int faults_ = 0;
  int warnings_ = 0;
};

// What the Lease shows stands in for the flags that are not given.
void learn_from(const NamedLease& lease, const Arguments& arguments, Settings& settings) {
  const auto mode = lease.record.annotation_value(annotation::mode);
  if (!arguments.given("mode") && !mode.empty()) settings.guard.mode = mode_named(mode);
  if (!arguments.given("mode") && !lease.watched_because.empty()) settings.guard.mode = Mode::proxy;
  const auto& given = settings.given_timings;
  if (!given.lease_duration && !given.renew_deadline && !given.retry_period) {
    settings.timings = timings_of(lease.record);
    settings.timings.max_lease_duration =
        given.max_lease_duration.value_or(settings.timings.max_lease_duration);
  }
}

int survey(const Arguments& arguments) {
  const auto cluster = read_cluster_choice(arguments);
  Session session(kube::load_cluster(cluster));
  session.show_progress();
  const auto place = arguments.is_on("all-namespaces") ? "" : session.namespace_name();
  std::vector<NamedLease> leases;
  if (const auto error = list_leases(session, place, leases); !error.empty()) throw std::runtime_error(error);
  find_watched(session, place, leases);
  keep_elections(leases);
  auto others = leases;
  std::erase_if(others, is_served);
  std::erase_if(leases, std::not_fn(is_served));
  count_replicas(session, place, leases);

  Tally tally(arguments);
  tally.add_rows(leases);
  tally.add_candidates(doctor::find_candidates(session, place, others), cluster);
  for (const auto& lease : leases) {
    Settings settings{.lease = lease.name};
    learn_from(lease, arguments, settings);
    for (auto findings : {doctor::judge_lease(lease, settings), doctor::judge_standbys(lease)}) {
      std::erase_if(findings, [](const doctor::Diagnosis& finding) { return finding.grade == Grade::ok; });
      tally.add(LeaseName{lease.namespace_name, lease.name}.text(), findings);
    }
  }
  for (const auto& note : find_other_findings(session, place, leases))
    tally.add("verdicts", {doctor::judge_finding(note)});
  tally.add("injection", doctor::check_injection(session, place));
  return tally.finish();
}

int examine(const Arguments& arguments) {
  refuse_operands(arguments);
  if (!arguments.given("lease")) return survey(arguments);
  if (arguments.is_on("all-namespaces"))
    arguments.reject("lease", "-A checks every Lease: give one of the two");
  auto options = read_run_options(arguments);
  const auto& user = arguments.text("as");
  if (printable(user) != user) arguments.reject("as", "write a user's name without control characters");

  Session own(keeper::load_cluster_for(options));
  Session other(kube::impersonating(own.cluster(), user));
  own.show_progress();
  other.show_progress();
  const doctor::Setup setup{options, user.empty() ? own : other, own, read_pod_namespace(arguments, own)};
  Tally tally(arguments);
  tally.add("credentials", check_credentials(setup));
  if (!tally.has_faults()) {
    const auto reply = setup.session.read_lease(options.settings.lease);
    std::vector<NamedLease> found;
    if (reply.record)
      found.push_back({setup.session.namespace_name(), options.settings.lease, *reply.record});
    find_watched(own, setup.pod_namespace, found);
    count_replicas(own, setup.pod_namespace, found);
    for (const auto& lease : found) learn_from(lease, arguments, options.settings);

    tally.add("permissions", check_permissions(setup));
    tally.add("election", check_election(setup, reply, found.empty() ? nullptr : &found.front()));
    tally.add("injection", doctor::check_injection(own, setup.pod_namespace));
    const auto writes = try_writes(setup);
    tally.add("writes", check_writes(writes, options.settings));
    tally.add("priority", check_priority(setup, writes));
  }
  return tally.finish();
}

}  // namespace

Command doctor_command() {
  auto flags = run_flags();
  flags.push_back({"as", "USER", "", "Check this user's permissions, such as system:serviceaccount:NS:NAME"});
  flags.push_back({"output", "table|json", "table", "The format", 'o'});
  flags.push_back(all_namespaces_flag());
  flags.push_back(pod_namespace_flag());
  return {"doctor", "[-A | --lease NAME [FLAGS OF run] [-- COMMAND]]",
          "Check a set-up, and give a remedy for each fault", std::move(flags), examine};
}

}  // namespace leasekeeper::cli
