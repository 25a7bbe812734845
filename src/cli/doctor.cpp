#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "cli/cluster_flags.h"
#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "keeper/api_access.h"

namespace leasekeeper::cli {
namespace {

using doctor::Verdict;

// Prints findings as they come, since a slow server is one of the reasons to be here. JSON comes at the end.
class Tally {
 public:
  explicit Tally(const Arguments& arguments) : as_json_(arguments.text("output") == "json") {}

  void add(std::string_view check, const doctor::Findings& findings) {
    static const std::array<Cell, 3> labels{
        {{"ok", Colour::green}, {"warning", Colour::yellow}, {"fault", Colour::red}}};
    for (const auto& finding : findings) {
      faults_ += finding.verdict == Verdict::fault ? 1 : 0;
      warnings_ += finding.verdict == Verdict::warning ? 1 : 0;
      const auto& [verdict, colour] = labels.at(static_cast<std::size_t>(finding.verdict));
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
    if (!as_json_) return show(fleet_table(leases) + "\n");
    for (const auto& lease : leases) rows_.push_back("{" + json_members(lease) + "}");
  }

  bool has_faults() const { return faults_ > 0; }

  // Returns the exit code.
  int finish() const {
    if (as_json_) {
      show(fmt::format(R"({{"leases":[{}],"findings":[{}],"faults":{},"warnings":{}}})"
                       "\n",
                       fmt::join(rows_, ","), fmt::join(findings_, ","), faults_, warnings_));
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
  std::vector<std::string> findings_;
  int faults_ = 0;
  int warnings_ = 0;
};

// The Lease's own report stands in for the flags.
Settings settings_of(const NamedLease& lease) {
  return {.lease = lease.name,
          .guard = {.mode = mode_named(lease.record.annotation_value(annotation::mode))}};
}

int survey(const Arguments& arguments) {
  Session session(kube::load_cluster(read_cluster_choice(arguments)));
  const auto place = arguments.is_on("all-namespaces") ? "" : session.namespace_name();
  std::vector<NamedLease> leases;
  if (const auto error = list_leases(session, place, leases); !error.empty()) throw std::runtime_error(error);
  std::erase_if(leases, std::not_fn(is_served));
  count_replicas(session, place, leases);

  Tally tally(arguments);
  tally.add_rows(leases);
  for (const auto& lease : leases) {
    for (auto findings :
         {doctor::judge_lease(lease.record, settings_of(lease)), doctor::judge_standbys(lease)}) {
      std::erase_if(findings, [](const doctor::Finding& finding) { return finding.verdict == Verdict::ok; });
      tally.add(LeaseName{lease.namespace_name, lease.name}.text(), findings);
    }
  }
  tally.add("injection", doctor::check_injection(session, place));
  return tally.finish();
}

int examine(const Arguments& arguments) {
  refuse_operands(arguments);
  if (!arguments.given("lease")) return survey(arguments);
  if (arguments.is_on("all-namespaces"))
    arguments.reject("lease", "-A checks every Lease: give one of the two");
  const auto options = read_run_options(arguments);
  const auto& user = arguments.text("as");
  if (printable(user) != user) arguments.reject("as", "write a user's name without control characters");

  Session own(keeper::load_cluster_for(options));
  Session other(kube::impersonating(own.cluster(), user));
  const doctor::Setup setup{options, user.empty() ? own : other, own, read_pod_namespace(arguments, own)};
  Tally tally(arguments);
  tally.add("credentials", check_credentials(setup));
  if (!tally.has_faults()) {
    tally.add("permissions", check_permissions(setup));
    tally.add("election", check_election(setup));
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
