#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace leasekeeper::kube {

struct Url {
  std::string scheme;  // in lower case
  std::string host;    // an IPv6 address keeps its brackets
  std::string port;    // the scheme's, if none was written
  std::string path;
  std::string query;

  std::string authority() const { return host + ":" + port; }
};

// Nothing unless the text has a scheme and a host.
std::optional<Url> parse_url(const std::string& text);

// Where a Location header leads from `base`; empty if nowhere.
std::string resolve_url(const std::string& base, const std::string& location);

// Why `url` is no http or https URL; empty if it is one.
std::string url_problem(const std::string& url);

// An IPv6 address gets its brackets.
std::string url_host(const std::string& host);

// Any text as one segment of a path or one value in a query.
std::string url_escape(std::string_view text);

// Adds parameters to a path that may have some already.
std::string with_query(const std::string& path, const std::string& parameters);

}  // namespace leasekeeper::kube
