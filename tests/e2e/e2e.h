#pragma once

#include <doctest/doctest.h>

#include <csignal>

#include "support/files.h"
#include "support/replica.h"

// Each case runs in a process of its own, beside others. It makes a Site on the shared API server, which it
// must not stop or reconfigure. `* doctest::timeout(SECONDS)` raises its time limit, and starts it earlier.
namespace leasekeeper::support {

const Api& shared_api();

// Fails the case if two controllers ever ran at once.
struct ExclusiveSite : Site {
  explicit ExclusiveSite(SiteOptions options = {}, const Api& api = shared_api());
  ~ExclusiveSite();
};

// Replica a leads, and its controller works. Replica b stands by, and knows who leads.
struct Pair {
  explicit Pair(const ReplicaOptions& options = {}, SiteOptions site_options = {},
                const Api& api = shared_api());

  void cut_off_both();
  void heal_both();

  // The first controller works again, no other ever started, and the term is the same.
  void check_same_controller_carries_on();

  ExclusiveSite site;
  Replica a;
  Run first;
  Replica b;
};

// Long enough for a standby to take over a Lease that nobody renews.
inline constexpr Duration past_expiry = quarter_timings.lease_duration + 2s;

// On a busy machine it leaves the shim time to act before its backstop, and a controller time to note a
// signal.
inline const SiteOptions wide_margin{.timings = {9s, 6s, 1s}};

inline const Words quick_probes = {"--probe-interval", "500ms"};
inline const Words health_check = quick_probes + Words{"--health-url", controller_url + "/healthz"};
inline const Words ready_check = quick_probes + Words{"--ready-url", controller_url + "/readyz"};
inline const Words metrics_check = quick_probes + Words{"--metrics-url", controller_url + "/metrics"};
inline const Words always_on = {"--mode", "always-on", "--drain-time", "0s"};

// What another elector, or a person, might write. The times are RFC 3339; the default is now.
void create_lease(const Site& site, const std::string& name, const std::string& holder, int seconds,
                  const std::string& renew_time = "");

// Renews a Lease for somebody else, for `span`, by a clock that is `skew` ahead.
void renew_lease_for(Duration span, const Site& site, const std::string& name, Duration skew = 0s);

// The Events in the site's namespace that have this reason.
std::vector<Json> events(const Site& site, const std::string& reason);

// What /status says of the replica's problem with this reason. Empty if it has none.
std::string problem(const Replica& replica, const std::string& reason);

// The lines of the keeper's log that hold `text`.
int lines_logged(const Replica& replica, const std::string& text);

}  // namespace leasekeeper::support

// So that a failed comparison shows its values.
template <>
struct doctest::StringMaker<leasekeeper::Duration> {
  static String convert(leasekeeper::Duration span) { return leasekeeper::format_duration(span).c_str(); }
};
template <>
struct doctest::StringMaker<leasekeeper::Time> {
  static String convert(leasekeeper::Time time) { return toString(time.time_since_epoch()); }
};
template <>
struct doctest::StringMaker<leasekeeper::support::Words> {
  static String convert(const leasekeeper::support::Words& words) {
    std::string text;
    for (const auto& word : words) text += " \"" + word + "\"";
    return ("{" + text + " }").c_str();
  }
};

#define E2E_QUOTE(...) #__VA_ARGS__
#define E2E_DESCRIBE(line, text) __FILE__ ":" E2E_QUOTE(line) ": " text

// Like CHECK, for a promise of safety. No load on the machine excuses a breach, so that case is never run
// again.
inline constexpr const char* breach_of_safety = "a breach of safety";
#define CHECK_SAFETY(...) CHECK_MESSAGE((__VA_ARGS__), std::string(breach_of_safety))

// Like REQUIRE, for something that becomes true, and for something that stays true.
#define EVENTUALLY(...) \
  ::leasekeeper::support::eventually(E2E_DESCRIBE(__LINE__, #__VA_ARGS__), [&] { return bool(__VA_ARGS__); })
#define THROUGHOUT(span, ...)                                                    \
  ::leasekeeper::support::throughout(span, E2E_DESCRIBE(__LINE__, #__VA_ARGS__), \
                                     [&] { return bool(__VA_ARGS__); })

// Two cases with one body, which is given `form`.
#define TEST_BOTH_FORMS(name) E2E_BOTH_FORMS(name, DOCTEST_ANONYMOUS(both_forms))
#define E2E_BOTH_FORMS(name, body)                        \
  void body(Form);                                        \
  TEST_CASE(name " (wrapper)") { (body)(Form::wrapper); } \
  TEST_CASE(name " (sidecar)") { (body)(Form::sidecar); } \
  void body(Form form)
