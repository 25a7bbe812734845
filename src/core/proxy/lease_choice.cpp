#include "core/proxy/lease_choice.h"

namespace leasekeeper {

bool LeaseChoice::may_protect(const LeaseName& lease) const {
  return (wanted_.name.empty() || wanted_.name == lease.name) &&
         (wanted_.namespace_name.empty() || wanted_.namespace_name == lease.namespace_name);
}

bool LeaseChoice::protects(Step& step, const LeaseRequest& request, bool shim_has_reported) {
  if (!may_protect(request.lease)) return false;
  const bool acquires = request.write && !request.write->holder.value_or("").empty();
  if (lease_ && request.lease != lease_) {
    if (final_ || !shim_has_reported || !acquires || !election_.idle()) return false;
    election_.forget_lease(step);
    lease_.reset();
  }
  if (!lease_) {
    duration_is_stated_ = false;
    use(step, request.lease, 0s);
  }
  // A term keeps the timings that its permits were worked out with.
  if (acquires && request.write->duration > 0s && election_.idle()) {
    duration_is_stated_ = true;
    use(step, request.lease, request.write->duration);
  }
  return true;
}

void LeaseChoice::restore(Step& step, const ProtectedLease& remembered) {
  if (!lease_ && may_protect(remembered.lease)) use(step, remembered.lease, remembered.duration);
}

// A standby states no duration until it campaigns. Meanwhile the longest that the Lease has shown stands in,
// which errs towards waiting.
void LeaseChoice::advance(Step& step) {
  final_ |= election_.term().has_value();
  const auto& view = election_.view();
  if (!lease_ || final_ || duration_is_stated_ || !view.held() || !election_.idle()) return;
  const Duration shown = view.record()->duration;
  if (shown > duration_ && shown >= shortest_proxied_duration && shown <= 1h) use(step, *lease_, shown);
}

void LeaseChoice::use(Step& step, const LeaseName& lease, Duration duration) {
  if (lease == lease_ && duration == duration_) return;
  if (lease != lease_)
    step.decide(Decision::Kind::following, "the controller's election is on the Lease " + lease.text());
  lease_ = lease;
  duration_ = duration;
  settings_.lease = lease.name;
  if (duration > 0s) settings_.timings = settings_.given_timings.for_duration(duration);
  step.actions.emplace_back(ProtectedLease{lease, duration});
}

}  // namespace leasekeeper
