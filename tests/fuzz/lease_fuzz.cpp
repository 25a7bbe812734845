// Whatever is read as a Lease can be written back, and loses nothing that others wrote.
#include <nlohmann/json.hpp>

#include "fuzz/fuzz.h"
#include "kube/lease_json.h"

namespace leasekeeper::kube {
namespace {

using Object = nlohmann::json;

Object others_fields(std::string_view text) {
  auto lease = Object::parse(text);
  for (const auto* key : {"apiVersion", "kind"}) lease.erase(key);
  for (const auto* key :
       {"holderIdentity", "leaseDurationSeconds", "leaseTransitions", "acquireTime", "renewTime"}) {
    lease["spec"][key] = "ours";
  }
  auto& metadata = lease["metadata"];
  for (const auto* key : {"name", "namespace", "resourceVersion", "managedFields"}) metadata.erase(key);
  auto theirs = Object::object();
  for (const auto& entry : metadata["annotations"].items()) {
    if (!entry.key().starts_with(annotation::prefix)) theirs[entry.key()] = entry.value();
  }
  metadata["annotations"] = theirs;
  return lease;
}

bool same_spec(const LeaseRecord& a, const auto& b) {
  return a.holder == b.holder && a.duration == b.duration && a.term == b.term &&
         a.acquire_time == b.acquire_time && a.renew_time == b.renew_time;
}

void check(std::string_view input) {
  const auto base = decode_lease(Json::parse(input));
  if (!base) return;
  EXPECT(base->duration >= 0s && base->term >= 0);

  const LeaseWrite write{.base = base,
                         .holder = base->uid,
                         .duration = 15s,
                         .term = 3,
                         .renew_time = "now",
                         .annotations = {{annotation::mode, base->holder}}};
  const auto sent = encode_lease(write, "namespace", "name");
  const auto written = decode_lease(Json::parse(sent));
  EXPECT(written && written->uid == base->uid && written->version == base->version);
  EXPECT(same_spec(*written, write) && written->annotations == write.annotations);
  EXPECT(others_fields(sent) == others_fields(input));

  const auto annotated = decode_lease(Json::parse(encode_annotated(*base, base->annotations)));
  EXPECT(annotated && same_spec(*annotated, *base) && annotated->annotations == base->annotations);
}

}  // namespace
}  // namespace leasekeeper::kube

FUZZ_TARGET(leasekeeper::kube::check)
