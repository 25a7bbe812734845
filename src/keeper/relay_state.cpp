#include "keeper/relay_state.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/json.h"
#include "core/settings.h"

namespace leasekeeper::keeper {
namespace {

constexpr std::size_t largest_file = 1 << 20;

std::string path_in(const std::string& share) { return share + "/relay.json"; }

}  // namespace

RelayState RelayState::load(const std::string& share) {
  // Whoever could plant a token here would be lent the keeper's credentials.
  const Fd file(::open(path_in(share).c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (::fstat(file.get(), &status) < 0 || status.st_uid != ::geteuid() || !S_ISREG(status.st_mode)) return {};

  const auto json = Json::parse(read_all(file.get(), largest_file, path_in(share)));
  RelayState state{.port = static_cast<std::uint16_t>(json["port"].integer().value_or(0)),
                   .certificate = {json["authority"].text(), json["certificate"].text(), json["key"].text()},
                   .lent_token = json["lentToken"].text()};
  for (const auto& hash : json["ownTokens"].items()) state.own_tokens.push_back(hash.text());
  if (const auto lease = json["lease"]) {
    const auto seconds =
        std::clamp<std::int64_t>(lease["seconds"].integer().value_or(0), 0, longest_proxied_duration / 1s);
    state.lease = {{lease["namespace"].text(), lease["name"].text()}, seconds * 1s};
  }
  return state;
}

void RelayState::save(const std::string& share) const {
  nlohmann::json json{{"port", port},
                      {"authority", certificate.authority},
                      {"certificate", certificate.certificate},
                      {"key", certificate.key},
                      {"lentToken", lent_token},
                      {"ownTokens", own_tokens}};
  if (lease) {
    json["lease"] = {{"namespace", lease->lease.namespace_name},
                     {"name", lease->lease.name},
                     {"seconds", lease->duration / 1s}};
  }
  replace_file(path_in(share), json.dump(), 0600);
}

}  // namespace leasekeeper::keeper
