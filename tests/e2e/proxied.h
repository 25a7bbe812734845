#pragma once

#include "e2e/commands.h"
#include "support/operator.h"

namespace leasekeeper::support {

struct WidgetSite : ExclusiveSite {
  explicit WidgetSite(SiteOptions options = {}, bool busy = true, const Api& api = shared_api())
      : ExclusiveSite(std::move(options), api) {
    install_widgets(*this, busy);
  }
};

// The operator twice, in proxy mode. Replica a leads and reconciles, and b stands by.
struct ProxiedPair {
  explicit ProxiedPair(Form form = Form::wrapper, const Words& flags = {}, SiteOptions site_options = {})
      : site(std::move(site_options)),
        a(site, "a", proxied(widget_operator(site), form, flags)),
        first(a.await_run(1)),
        b(site, "b", proxied(widget_operator(site), form, flags)) {
    EVENTUALLY(b.status()["holder"].text() == site.holder());
  }

  // No process has restarted, and the first still leads in the first term.
  void check_undisturbed() {
    a.await_work();
    site.await_renewals(3);
    CHECK(site.record().runs().size() == 1);
    CHECK(site.term() == 0);
    for (const Replica* replica : {&a, &b}) {
      CHECK(replica->status()["controller"]["restarts"].integer() == 0);
      CHECK_FALSE(contains(replica->controller_log(), "leader election lost"));
    }
  }

  WidgetSite site;
  Replica a;
  Run first;
  Replica b;
};

}  // namespace leasekeeper::support
