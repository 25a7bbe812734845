#include "core/shim_link.h"

namespace leasekeeper {

void ShimLink::on_report(const Report& report) {
  report_ = report;
  while (!unconfirmed_.empty() && unconfirmed_.front().sequence <= report.sequence) unconfirmed_.pop_front();
}

void ShimLink::on_lost() {
  left_clear_ = is_clear();
  report_ = {};
  unconfirmed_.clear();
  last_sent_ = long_ago;
}

void ShimLink::order(Step& step, Order order) {
  if (!connected()) return;
  order.sequence = last_order_.sequence;
  if (order == last_order_ && (!unconfirmed_.empty() || !step.due(last_sent_ + interval_ * 3 / 2))) return;

  ++order.sequence;
  last_order_ = order;
  last_sent_ = step.now;
  unconfirmed_.push_back({order.sequence, step.now, order.permit.until, order.term.has_value()});
  step.actions.emplace_back(std::move(order));
}

bool ShimLink::answers(Time now) const {
  return connected() && (unconfirmed_.empty() || now - unconfirmed_.front().sent < interval_);
}

bool ShimLink::is_clear() const {
  if (!connected()) return left_clear_;
  if (report_.is_last()) return true;
  return !report_.alive() && !report_.term &&
         std::none_of(unconfirmed_.begin(), unconfirmed_.end(),
                      [](const auto& order) { return order.has_term; });
}

Time ShimLink::latest_permit() const {
  Time latest = report_.until;
  for (const auto& order : unconfirmed_) latest = std::max(latest, order.until);
  return latest;
}

}  // namespace leasekeeper
