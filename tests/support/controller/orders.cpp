#include "support/controller/orders.h"

#include "base/loop.h"

namespace leasekeeper::support {

void Orders::set(const std::string& name, const std::string& value) {
  const std::lock_guard lock(mutex_);
  given_[name] = {value, now()};
}

std::string Orders::get(const std::string& name, const std::string& otherwise) const {
  const std::lock_guard lock(mutex_);
  return given_.contains(name) ? given_.at(name).value : otherwise;
}

Duration Orders::duration(const std::string& name, const std::string& otherwise) const {
  return parse_duration(get(name, otherwise)).value();
}

Duration Orders::age(const std::string& name) const {
  const std::lock_guard lock(mutex_);
  return given_.contains(name) ? now() - given_.at(name).time : 0s;
}

}  // namespace leasekeeper::support
