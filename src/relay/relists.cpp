#include "relay/relists.h"

#include "base/loop.h"

namespace leasekeeper::relay {
namespace {

constexpr Duration longest_sleep = 10min;  // of a client, before it watches again
constexpr std::size_t most_paths = 32'768;

}  // namespace

void Relists::begin() {
  until_ = now() + longest_sleep;
  fresh_.clear();
}

std::string Relists::prepare(const ApiRequest& request, std::string& target) {
  if (now() >= until_ || fresh_.size() >= most_paths) {
    fresh_.clear();
    until_ = long_ago;
    return "";
  }
  auto path = target.substr(0, target.find('?'));
  if (request.continues) return "";
  if (request.version == 0) return path;
  if (request.is_watch() && !request.lists_first) {
    if (const auto found = fresh_.find(path); found != fresh_.end() && found->second > 0) {
      --found->second;
      return path;
    }
    // The API server then says itself that this has expired, in whichever encoding the client asked for.
    target = with_parameter(target, "resourceVersion", "1");
    return "";
  }
  // client-go lists again from the version that it had, and would wait most of a minute for that to come.
  if (request.wants_exact_version) return "";
  target = with_parameter(target, "resourceVersion", "");
  if (!request.is_watch()) target = with_parameter(target, "resourceVersionMatch", "");
  return path;
}

void Relists::on_over(const std::string& path) {
  if (!path.empty()) ++fresh_[path];
}

}  // namespace leasekeeper::relay
