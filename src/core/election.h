#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/contact.h"
#include "core/lease_feed.h"
#include "core/lease_view.h"

namespace leasekeeper {

// Takes, renews and releases the Lease, and says until when the controller may run.
class Election {
 public:
  // What the rest of the replica wants, and what the shim has confirmed.
  struct Stance {
    bool campaign = false;
    bool keep = false;  // the term, if we have one
    bool renew_now = false;
    bool shim_answers = true;
    bool shim_is_clear = true;    // it has no term and no process, and no order under way can give it one
    Time shim_permit = long_ago;  // the latest permit that it has or may yet receive
  };
  using Annotator = std::function<Annotations(const std::optional<LeaseRecord>& base, std::int32_t term)>;

  Election(const Settings& settings, Contact& contact, Annotator annotate);

  void advance(Step& step, const Stance& stance);
  void on_answer(Step& step, const Contact::Pending& call, const LeaseReply& reply);
  void on_event(Step& step, const WatchEvent& event);
  void on_watch_end(Step& step, const Answer& answer) { feed_.on_watch_end(step, answer); }

  // Carries on the term that a shim kept for us.
  void adopt(Step& step, const Term& term, Time until);
  // Ends the term with no release, because nobody can confirm that the controller is gone.
  void abandon(Step& step, const std::string& why);

  const std::string& identity() const { return identity_; }
  const std::optional<Term>& term() const { return term_; }
  Time deadline() const { return deadline_; }
  Time renewed_at() const { return renewed_at_; }
  const LeaseView& view() const { return view_; }
  bool settled(Time now) const { return !term_ && !releasing_ && !contact_.writing() && !must_withdraw(now); }

 private:
  // A write of ours that may commit, or may have done so unheard. We know it again by its renewTime.
  struct Claim {
    std::uint64_t base = 0;
    std::string renew_time;
    Duration duration{};
    std::int32_t term = 0;
    Time sent;
    Time deadline;  // what it grants if it is found committed
  };

  void observe(Step& step, LeaseView::News news);
  void check_term(Step& step, LeaseView::News news);
  void grant(Step& step, const Claim& claim);
  void follow(Step& step);
  void end_term();
  void limit_permit(Time deadline);

  void renew(Step& step, const Stance& stance);
  void release(Step& step, const Stance& stance);
  void campaign(Step& step);
  void volunteer(Step& step);
  bool must_withdraw(Time now) const;
  std::string_view first_in_line() const;
  void put_first_in_line(Step& step, const std::string& identity);
  Time takeover_time() const;
  Time retry_time(Duration interval) const;
  Time throttled_until() const;
  Duration wanted_duration() const;
  void claim(Step& step, std::int32_t term, Duration duration);
  void send(Step& step, LeaseWrite write);

  const Settings& settings_;
  const Timings& timings_;
  Contact& contact_;
  Annotator annotate_;
  LeaseView view_;
  LeaseFeed feed_;
  std::string identity_;

  std::optional<Term> term_;
  std::optional<Term> releasing_;
  Time deadline_ = long_ago;
  Time renewed_at_ = long_ago;  // when the last write known to have committed was sent
  Duration granted_duration_{};
  std::vector<Claim> claims_;
  std::uint64_t tried_version_ = 0;
  Time tried_at_ = long_ago;
  Time reply_awaited_until_ = long_ago;

  std::optional<Term> followed_;
  Time volunteer_at_ = never;
  Duration hang_back_{};
};

}  // namespace leasekeeper
