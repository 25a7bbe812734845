#include "kube/lease_json.h"

#include <doctest/doctest.h>

#include "kube/leases.h"

namespace leasekeeper::kube {
namespace {

std::optional<LeaseRecord> with_spec(const std::string& spec) {
  return decode_lease(Json::parse(
      R"({"kind":"Lease","metadata":{"name":"l","uid":"u","resourceVersion":"7","labels":{"team":"é"},)"
      R"("annotations":{"note":"theirs","leasekeeper.io/pause":"old"},"finalizers":["f"]},"spec":)" +
      spec + "}"));
}

TEST_CASE("lease: a write is a compare-and-swap that keeps what others wrote") {
  const auto base =
      with_spec(R"({"holderIdentity":"a","leaseDurationSeconds":15,"leaseTransitions":3,"strategy":"s"})");
  REQUIRE(base);
  CHECK(base->duration == 15s);
  CHECK(base->term == 3);
  CHECK(base->annotations == Annotations{{annotation::pause, "old"}});

  const auto sent = Json::parse(encode_lease({.base = base,
                                              .holder = "b\"\n",
                                              .duration = 1500ms,
                                              .term = 4,
                                              .annotations = {{annotation::mode, "m"}}},
                                             "ns", "l"));
  CHECK(
      sent["metadata"].dump() ==
      R"({"annotations":{"leasekeeper.io/mode":"m","note":"theirs"},"finalizers":["f"],"labels":{"team":"é"},)"
      R"("name":"l","namespace":"ns","resourceVersion":"7","uid":"u"})");
  CHECK(sent["spec"].dump() == R"({"acquireTime":null,"holderIdentity":"b\"\n","leaseDurationSeconds":2,)"
                               R"("leaseTransitions":4,"renewTime":null,"strategy":"s"})");
}

TEST_CASE("lease: a request changes nothing in the spec") {
  const std::string spec = R"({"holderIdentity":"a"})";
  const auto sent = Json::parse(encode_annotated(with_spec(spec).value(), {}));
  CHECK(sent["spec"].dump() == spec);
  CHECK(sent["metadata"]["annotations"].dump() == R"({"note":"theirs"})");
}

TEST_CASE("lease: an empty spec is free, and a malformed one is no Lease") {
  for (const auto* spec : {"{}", "null", R"({"holderIdentity":null})"})
    CHECK(with_spec(spec).value().holder.empty());
  for (const auto* spec :
       {"[]", "3", R"({"holderIdentity":5})", R"({"leaseDurationSeconds":"15"})",
        R"({"leaseTransitions":-1})", R"({"leaseDurationSeconds":2147483648})",
        R"({"holderIdentity":"","holderIdentity":"a"})", R"({},"spec":{"holderIdentity":"a"})"}) {
    CAPTURE(spec);
    CHECK_FALSE(with_spec(spec));
  }
  for (const auto* object :
       {"", "{}", R"({"metadata":{"uid":"u"}})", R"({"metadata":{"uid":"u","resourceVersion":"7x"}})",
        R"({"kind":"Pod","metadata":{"uid":"u","resourceVersion":"7"}})"}) {
    CAPTURE(object);
    CHECK_FALSE(decode_lease(Json::parse(object)));
  }
}

TEST_CASE("lease: names follow the API server's rules") {
  for (const auto& name : std::vector<std::string>{"a", "6846766c.example-1.io", std::string(253, 'a')}) {
    CHECK(lease_name_problem(name).empty());
  }
  for (const auto& name :
       std::vector<std::string>{"", "A", "a..b", ".a", "a.", "a-.b", "a/b", std::string(254, 'a')}) {
    CHECK_FALSE(lease_name_problem(name).empty());
  }
  CHECK(namespace_problem("kube-system").empty());
  CHECK_FALSE(namespace_problem("a.b").empty());
  CHECK_FALSE(namespace_problem(std::string(64, 'a')).empty());
}

}  // namespace
}  // namespace leasekeeper::kube
