#include <fmt/core.h>

#include <array>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/doctor/checks.h"
#include "cli/run_options.h"
#include "cli/terminal.h"
#include "keeper/api_access.h"

namespace leasekeeper::cli {
namespace {

using doctor::Verdict;

// Prints findings as they come, since a slow server is one of the reasons to be here.
class Tally {
 public:
  void print(std::string_view check, const doctor::Findings& findings) {
    static const std::array<Cell, 3> labels{
        {{"ok     ", Colour::green}, {"warning", Colour::yellow}, {"fault  ", Colour::red}}};
    for (const auto& finding : findings) {
      faults_ += finding.verdict == Verdict::fault ? 1 : 0;
      warnings_ += finding.verdict == Verdict::warning ? 1 : 0;
      show(fmt::format("{}  {}: {}\n", paint(labels.at(static_cast<std::size_t>(finding.verdict))), check,
                       printable(finding.text)));
      if (!finding.remedy.empty()) say("         remedy: " + finding.remedy);
    }
  }

  bool has_faults() const { return faults_ > 0; }

  void print_totals() const {
    show("\n");
    say(fmt::format("{} fault{}, {} warning{}", faults_, faults_ == 1 ? "" : "s", warnings_,
                    warnings_ == 1 ? "" : "s"),
        Colour::bold);
  }

 private:
  int faults_ = 0;
  int warnings_ = 0;
};

int examine(const Arguments& arguments) {
  refuse_operands(arguments);
  const auto options = read_run_options(arguments);
  const auto& user = arguments.text("as");
  if (printable(user) != user) arguments.reject("as", "write a user's name without control characters");

  Session own(keeper::load_cluster_for(options));
  Session other(kube::impersonating(own.cluster(), user));
  const doctor::Setup setup{options, user.empty() ? own : other, own, read_pod_namespace(arguments, own)};
  Tally tally;
  tally.print("credentials", check_credentials(setup));
  if (!tally.has_faults()) {
    tally.print("rights", check_rights(setup));
    tally.print("election", check_election(setup));
    const auto writes = try_writes(setup);
    tally.print("writes", check_writes(writes, options.settings));
    tally.print("priority", check_priority(setup, writes));
  }
  tally.print_totals();
  return tally.has_faults() ? 1 : 0;
}

}  // namespace

Command doctor_command() {
  auto flags = run_flags();
  flags.push_back({"as", "USER", "", "Check this user's rights, such as system:serviceaccount:NS:NAME"});
  flags.push_back(pod_namespace_flag());
  return {"doctor", "--lease NAME [FLAGS OF run] [-- COMMAND]",
          "Check a set-up, and give a remedy for each fault", std::move(flags), examine};
}

}  // namespace leasekeeper::cli
