#include "kube/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <stdexcept>

#include "base/file.h"
#include "base/string_tools.h"

namespace leasekeeper::kube {
namespace {

// An IPv4 address is kept in its IPv6 form.
using Address = std::array<unsigned char, 16>;

std::optional<Address> parse_address(std::string text) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  if (text.find(':') == std::string::npos && text.find('.') != std::string::npos) text = "::ffff:" + text;
  Address address{};
  if (::inet_pton(AF_INET6, text.c_str(), address.data()) != 1) return std::nullopt;
  return address;
}

bool in_range(const Address& address, const std::string& range) {
  const auto slash = range.find('/');
  const auto network = parse_address(range.substr(0, slash));
  if (slash == std::string::npos || !network) return false;

  unsigned bits = 0;
  const char* last = range.data() + range.size();
  const auto [end, error] = std::from_chars(range.data() + slash + 1, last, bits);
  const unsigned width = range.find(':') == std::string::npos ? 32 : 128;
  if (error != std::errc{} || end != last || bits > width) return false;
  // As in Go, "::/0" holds no IPv4 address.
  if (width == 128 && bits < 96 && in_range(address, "0.0.0.0/0")) return false;

  for (unsigned bit = 0; bit < 128 - width + bits; ++bit) {
    if (((address[bit / 8] ^ (*network)[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

bool in_domain(const std::string& host, std::string_view domain) {
  if (domain.starts_with("*.")) domain.remove_prefix(1);
  if (domain.starts_with('.')) return host.ends_with(domain);
  return host == domain || host.ends_with("." + std::string(domain));
}

bool is_exempt(const Url& server, std::string entry) {
  const auto address = parse_address(server.host);
  if (entry == "*" || (address && in_range(*address, entry))) return true;

  if (const auto colon = entry.rfind(':'); colon != std::string::npos && !parse_address(entry)) {
    if (entry.substr(colon + 1) != server.port) return false;
    entry.resize(colon);
  }
  if (address) return address == parse_address(entry);
  return !entry.empty() && in_domain(lower_case(server.host), entry);
}

std::string either_case(const std::string& name) {
  const auto value = environment(name);
  return value.empty() ? environment(lower_case(name)) : value;
}

}  // namespace

std::string proxy_from_environment(const Url& server) {
  const std::string variable = server.scheme == "https" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const auto proxy = either_case(variable);
  const auto address = parse_address(server.host);
  const bool loopback = address ? in_range(*address, "127.0.0.0/8") || in_range(*address, "::1/128")
                                : server.host == "localhost";
  const auto entries = split(lower_case(either_case("NO_PROXY")), ',');
  const bool exempt = std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) {
    return is_exempt(server, std::string(trim(entry)));
  });
  return proxy.empty() || loopback || exempt ? "" : proxy_address(proxy, "$" + variable);
}

std::string proxy_address(std::string text, const std::string& source) {
  if (text.find("://") == std::string::npos) text = "http://" + text;
  const auto url = parse_url(text);
  const auto scheme = url ? url->scheme : "";
  // Go lets a SOCKS proxy look the name up.
  if (scheme == "socks5" || scheme == "socks5h") return "socks5h" + text.substr(scheme.size());
  if (scheme != "http" && scheme != "https") {
    throw std::runtime_error(source + " is no proxy address: write http://HOST:PORT, https:// or socks5://");
  }
  // Without a port libcurl would try 1080, where Go takes the scheme's.
  const auto start = scheme.size() + 3;
  const auto authority = text.substr(start, text.find('/', start) - start);
  return scheme + "://" + authority.substr(0, authority.rfind('@') + 1) + url->authority();
}

}  // namespace leasekeeper::kube
