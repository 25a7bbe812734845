#include "kube/proxy.h"

#include <doctest/doctest.h>

#include "kube/fixtures.h"

namespace leasekeeper::kube {
namespace {

std::string proxy_for(const std::string& server) { return proxy_from_environment(parse_url(server).value()); }

TEST_CASE_FIXTURE(Sandbox, "proxy: the scheme picks the variable, and upper case wins") {
  set("ALL_PROXY", "http://all.test:1");
  CHECK(proxy_for("https://api.test").empty());
  set("https_proxy", "lower.test:1");
  CHECK(proxy_for("https://api.test") == "http://lower.test:1");
  set("HTTPS_PROXY", "http://ann:p%40ss@upper.test/");
  CHECK(proxy_for("https://api.test") == "http://ann:p%40ss@upper.test:80");
  CHECK(proxy_for("http://api.test").empty());
  set("HTTP_PROXY", "socks5://socks.test:1080");
  CHECK(proxy_for("http://api.test") == "socks5h://socks.test:1080");
}

TEST_CASE_FIXTURE(Sandbox, "proxy: NO_PROXY is read as Go reads it") {
  struct Case {
    std::string no_proxy;
    std::string host;
    bool direct;
  };
  set("HTTPS_PROXY", "proxy.test:3128");
  for (const auto& test : std::vector<Case>{
           {"", "localhost", true},
           {"", "127.8.0.1", true},
           {"", "[::1]", true},
           {"", "api.test", false},
           {"*", "api.test", true},
           {"other, TEST ", "API.test", true},
           {"api.test", "api.test", true},
           {"api.test", "myapi.test", false},
           {".api.test", "api.test", false},
           {"*.test", "api.test", true},
           {"api.test:443", "api.test", true},
           {"api.test:443", "api.test:6443", false},
           {"192.0.2.1", "192.0.2.1:6443", true},
           {"2.1", "192.0.2.1", false},
           {"192.0.2.0/25", "192.0.2.127", true},
           {"192.0.2.0/25", "192.0.2.128", false},
           {"192.0.2.0/33", "192.0.2.0", false},
           {"0.0.0.0/0", "[2001:db8::1]", false},
           {"::/0", "192.0.2.1", false},
           {"2001:db8::/33", "[2001:db8::1]", true},
           {"2001:db8::/33", "[2001:db8:8000::1]", false},
           {"2001:db8:0::1", "[2001:db8::1]", true},
           {"[2001:db8::1]:6443", "[2001:db8::1]:6443", true},
           {"[2001:db8::1]:6443", "[2001:db8::1]", false},
       }) {
    CAPTURE(test.no_proxy);
    CAPTURE(test.host);
    set("no_proxy", test.no_proxy);
    CHECK(proxy_for("https://" + test.host).empty() == test.direct);
  }
}

}  // namespace
}  // namespace leasekeeper::kube
