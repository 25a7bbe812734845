#pragma once

#include "core/api/pressure.h"
#include "core/reporting/status.h"
#include "core/restarts/requests.h"
#include "core/restarts/supervisor.h"
#include "core/safety/election.h"

namespace leasekeeper {

// Why a term is abandoned.
inline constexpr const char* shim_is_gone =
    "the shim is gone and did not confirm that the controller is; the Lease is left to expire";
inline constexpr const char* outlasted_kill =
    "the controller was killed but has not gone; the Lease is left to expire";

// The keeper's side of one Lease: its calls, its election, and what people ask of its holder.
struct Candidate {
  // `lease` is empty for the one that --lease names.
  Candidate(const Settings& settings, LeaseName lease, Election::Annotator annotate);
  Candidate(const Candidate&) = delete;
  Candidate& operator=(const Candidate&) = delete;

  void on_answer(Step& step, const Answer& answer, Pressure& pressure);
  void take_requests(Step& step, Supervisor& supervisor);

  // A restarted keeper leaves a pause standing until it has read the Lease, which may ask for it.
  bool pause_is_requested(const Report& report) const;
  bool another_leads() const;
  bool is_done() const { return election.idle() || is_refusal(calls.last_outcome()); }

  std::string_view holder(Time now) const;  // empty once what we know has expired
  void describe(Time now, Status& status) const;
  // `nobody_works`: a requested pause would be all that keeps a controller from it.
  void add_problems(Time now, bool nobody_works, std::vector<Problem>& problems) const;

  const Settings& settings;
  LeaseCalls calls;
  Requests requests;
  Election election;
};

}  // namespace leasekeeper
