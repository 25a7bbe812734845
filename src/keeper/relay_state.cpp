#include "keeper/relay_state.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

namespace leasekeeper::keeper {
namespace {

constexpr std::size_t largest_file = 4 << 20;

std::string path_in(const std::string& share) { return share + "/relay.json"; }

}  // namespace

// Whoever could plant a token there would be lent the keeper's credentials.
Json read_own_file(const std::string& path) {
  const Fd file(::open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  struct stat status {};
  if (::fstat(file.get(), &status) < 0 || status.st_uid != ::geteuid() || !S_ISREG(status.st_mode)) return {};
  return Json::parse(read_all(file.get(), largest_file, path));
}

RelayState RelayState::load(const std::string& share) {
  const auto json = read_own_file(path_in(share));
  RelayState state{.port = static_cast<std::uint16_t>(json["port"].integer().value_or(0)),
                   .certificate = {json["authority"].text(), json["certificate"].text(), json["key"].text()},
                   .lent_token = json["lentToken"].text()};
  for (const auto& hash : json["ownTokens"].items()) state.own_tokens.push_back(hash.text());
  return state;
}

void RelayState::save(const std::string& share) const {
  const nlohmann::json json{{"port", port},
                            {"authority", certificate.authority},
                            {"certificate", certificate.certificate},
                            {"key", certificate.key},
                            {"lentToken", lent_token},
                            {"ownTokens", own_tokens}};
  replace_file(path_in(share), json.dump(), 0600);
}

}  // namespace leasekeeper::keeper
