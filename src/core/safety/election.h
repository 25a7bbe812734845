#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/api/lease_watch.h"
#include "core/api/write_pacing.h"
#include "core/safety/lease_view.h"
#include "core/safety/shim_link.h"

namespace leasekeeper {

// Acquires, renews and releases the Lease, as client-go's elector does, and derives the permit from it.
//
// A write that was sent at T with the duration D commits after T, and no standby takes over until D after it
// has seen that write. So nobody else leads before T + D. The deadline is T + D - margin, and moves only when
// the write is known to have committed.
class Election {
 public:
  // What the rest of the replica wants. None of it can make the election unsafe.
  struct Intent {
    bool campaign = false;
    bool keep_term = false;
    bool renew_now = false;
    bool ask_for_handover = false;
    bool holds_renewal = false;
    bool frees_expired = false;   // release a Lease that has expired, for an elector that waits to see that
    bool continues_term = false;  // the campaign is for a term that the controller began by its own write
    bool polls = false;           // A watch would take a connection.
    bool makes_no_call =
        false;  // It waits for its turn, or for others' calls to tell that an outage is over.
  };
  // Gives the annotations of a write in `term`, or with no term those of a release.
  using Annotator =
      std::function<Annotations(const std::optional<LeaseRecord>& base, std::optional<std::int32_t> term)>;

  Election(const Settings& settings, LeaseCalls& calls, Annotator annotate);

  void advance(Step& step, const Intent& intent, const ShimLink::Confirmed& shim);
  void on_answer(Step& step, const LeaseCalls::Pending& call, const LeaseReply& reply);
  void on_event(Step& step, const WatchEvent& event);
  void on_watch_end(Step& step, const Answer& answer) { watch_.on_watch_end(step, answer); }

  // After a restart of the keeper: carries on the term that the shim kept, with the permit that it has.
  void adopt(Step& step, const Term& term, Time until);
  // Ends every call, before the election is dropped.
  void stop(Step& step);
  // In proxy mode the controller says under which name. That does not change during a term.
  bool use_identity(const std::string& identity);  // false while a term or a write of another is unsettled
  // It goes into the next write that commits.
  void change_metadata(const std::string& before, const std::string& after) {
    metadata_ = {metadata_ == MetadataChange{} || before.empty() ? before : metadata_.before, after};
  }
  const MetadataChange& metadata() const { return metadata_; }

  void read_again() { watch_.on_conflict(); }  // somebody has seen a newer record

  // Ends the term with no release. The shim then kills the controller.
  void abandon(Step& step, const std::string& why);

  const std::string& identity() const { return identity_; }
  const std::optional<Term>& term() const { return term_; }
  Time deadline() const { return deadline_; }
  Time renewed_at() const { return renewed_at_; }
  const LeaseView& view() const { return view_; }
  bool releasing() const { return releasing_.has_value(); }
  bool fresh() const { return watch_.fresh(); }
  Time takeover_time() const;
  // An unanswered write over any other version can no longer commit.
  bool may_commit() const { return calls_.writing_over(view_.version()); }
  bool idle() const { return !term_ && !releasing_ && !may_commit(); }

 private:
  // A write of ours whose result we have not seen. It may commit even after its request has timed out, so it
  // is recognised by its unique renewTime in whatever brings the Lease back: its reply, a read or the watch.
  struct PendingWrite {
    std::uint64_t base_version = 0;
    std::string renew_time;
    Duration duration{};
    std::int32_t term = 0;
    Time sent;
    Time deadline;  // what it grants if it has committed
    MetadataChange metadata;
  };

  void observe(Step& step, LeaseView::Freshness freshness);
  void check_still_holder(Step& step, LeaseView::Freshness freshness);
  void on_committed(Step& step, const PendingWrite& write);
  void follow(Step& step);
  void end_term();
  void shorten_permit(Time deadline);

  void renew(Step& step, const Intent& intent, const ShimLink::Confirmed& shim);
  void release(Step& step);
  void campaign(Step& step, const Intent& intent);
  void explain_wait(Step& step);
  void ask_for_handover(Step& step);
  Time free_at() const;
  Time courtesy_until() const;
  Time deadline_for(Time sent, Duration duration) const { return sent + duration - timings_.margin(); }
  Time not_before() const;
  void write_as_holder(Step& step, std::int32_t term, Duration duration, bool begins_term);
  void send(Step& step, LeaseWrite write);
  void check_invariants() const;

  const Settings& settings_;
  const Timings& timings_;
  LeaseCalls& calls_;
  Annotator annotate_;
  LeaseView view_;
  LeaseWatch watch_;
  WritePacing pacing_;
  std::string identity_;
  MetadataChange metadata_;

  std::optional<Term> term_;
  std::optional<Term> releasing_;  // a term that we have ended, and that the Lease still shows
  Time deadline_ = long_ago;
  Time acknowledged_until_ = long_ago;  // the most that the last committed write allows the deadline to be
  Time renewed_at_ = long_ago;          // when that write was sent
  Duration written_duration_{};         // and its duration
  std::vector<PendingWrite> pending_;

  std::optional<Term> followed_;
  Time explained_at_ = long_ago;
  Duration deferral_{};  // how long we let the standby go first that the Lease names as next
};

}  // namespace leasekeeper
