#include "e2e/e2e.h"

#include <fmt/core.h>

#include "base/text.h"

namespace leasekeeper::support {
namespace {

std::string wall_time(Duration skew = 0s) { return format_time(std::chrono::system_clock::now() + skew); }

}  // namespace

ExclusiveSite::ExclusiveSite(SiteOptions options, const Api& api) : Site(api, std::move(options)) {}
ExclusiveSite::~ExclusiveSite() { CHECK(record().overlaps() == ""); }

Pair::Pair(const ReplicaOptions& options, SiteOptions site_options, const Api& api)
    : site(std::move(site_options), api),
      a(site, "a", options),
      first(a.await_run(1)),
      b(site, "b", options) {
  EVENTUALLY(b.status()["holder"].text() == first.start.holder);
  EVENTUALLY(b.ready());
}

void Pair::cut_off_both() {
  for (Replica* replica : {&b, &a}) replica->proxy().refuse();
}

void Pair::heal_both() {
  for (Replica* replica : {&b, &a}) replica->proxy().heal();
}

void Pair::check_same_controller_carries_on() {
  a.await_work();
  site.await_renewals(3);
  CHECK(site.record().runs().size() == 1);
  CHECK(site.holder() == first.start.holder);
  CHECK(std::to_string(site.term()) == first.start.term);
}

void create_lease(const Site& site, const std::string& name, const std::string& holder, int seconds,
                  const std::string& renew_time) {
  site.api().create(site.leases_path(),
                    fmt::format(R"({{"metadata":{{"name":"{}"}},"spec":{{
      "holderIdentity":"{}","leaseDurationSeconds":{},"leaseTransitions":7,"renewTime":"{}"}}}})",
                                name, holder, seconds, renew_time.empty() ? wall_time() : renew_time));
}

void renew_lease_for(Duration span, const Site& site, const std::string& name, Duration skew) {
  for (const Time end = now() + span; now() < end; sleep_for(250ms)) {
    site.api().patch(site.leases_path() + "/" + name,
                     fmt::format(R"({{"spec":{{"renewTime":"{}"}}}})", wall_time(skew)));
  }
}

std::vector<Json> events(const Site& site, const std::string& reason) {
  return site.api().get(site.path("events") + "?fieldSelector=reason%3D" + reason)["items"].items();
}

std::string problem(const Replica& replica, const std::string& reason) {
  for (const auto& one : replica.status()["problems"].items()) {
    if (one["reason"].text() == reason) return one["message"].text();
  }
  return "";
}

int lines_logged(const Replica& replica, const std::string& text) {
  int count = 0;
  for (const auto& line : lines(replica.log())) count += contains(line, text) ? 1 : 0;
  return count;
}

}  // namespace leasekeeper::support
