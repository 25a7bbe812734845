#include "kube/url.h"

#include <curl/curl.h>

#include <memory>

#include "base/string_tools.h"

namespace leasekeeper::kube {
namespace {

std::string take(char* allocated) {
  std::string text = allocated != nullptr ? allocated : "";
  curl_free(allocated);
  return text;
}

}  // namespace

std::optional<Url> parse_url(const std::string& text) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  if (text.find("://") == std::string::npos || text.find('\0') != std::string::npos ||
      curl_url_set(url.get(), CURLUPART_URL, text.c_str(), CURLU_NON_SUPPORT_SCHEME) != CURLUE_OK) {
    return std::nullopt;
  }
  const auto part = [&](CURLUPart which) {
    char* value = nullptr;
    curl_url_get(url.get(), which, &value, CURLU_DEFAULT_PORT);
    return take(value);
  };
  Url parts{lower_case(part(CURLUPART_SCHEME)), part(CURLUPART_HOST), part(CURLUPART_PORT),
            part(CURLUPART_PATH), part(CURLUPART_QUERY)};
  if (parts.host.empty()) return std::nullopt;
  return parts;
}

std::string resolve_url(const std::string& base, const std::string& location) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  for (const auto* text : {&base, &location}) {
    if (curl_url_set(url.get(), CURLUPART_URL, text->c_str(), 0) != CURLUE_OK) return "";
  }
  char* whole = nullptr;
  curl_url_get(url.get(), CURLUPART_URL, &whole, 0);
  auto resolved = take(whole);
  return url_problem(resolved).empty() ? resolved : "";
}

std::string url_problem(const std::string& url) {
  const auto parts = parse_url(url);
  if (parts && (parts->scheme == "http" || parts->scheme == "https")) return "";
  return "write a URL of the form http://HOST:PORT/PATH or https://HOST:PORT/PATH";
}

std::string url_host(const std::string& host) {
  return host.find(':') == std::string::npos ? host : "[" + host + "]";
}

std::string url_escape(std::string_view text) {
  if (text.empty()) return "";  // libcurl would take the length for "measure it yourself"
  return take(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
}

std::string with_query(const std::string& path, const std::string& parameters) {
  return path + (path.find('?') == std::string::npos ? '?' : '&') + parameters;
}

}  // namespace leasekeeper::kube
