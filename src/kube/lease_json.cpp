#include "kube/lease_json.h"

#include <charconv>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

namespace leasekeeper::kube {
namespace {

using Object = nlohmann::json;

bool is_text(const Json& value) { return !value || value.string(); }

bool is_count(const Json& value) {
  const auto number = value.integer().value_or(-1);
  return !value || (number >= 0 && number <= std::numeric_limits<std::int32_t>::max());
}

// Of a repeated key simdjson reads the first value, and a write would keep the last.
bool is_object(const Json& value) {
  std::set<std::string> keys;
  for (auto& member : value.members()) {
    if (!keys.insert(std::move(member.first)).second) return false;
  }
  return !keys.empty() || !value || value.dump() == "{}";
}

bool is_well_formed(const Json& lease) {
  const auto spec = lease["spec"];
  return is_object(lease) && is_object(lease["metadata"]) && is_object(lease["metadata"]["annotations"]) &&
         is_object(spec) && is_text(spec["holderIdentity"]) && is_text(spec["acquireTime"]) &&
         is_text(spec["renewTime"]) && is_count(spec["leaseDurationSeconds"]) &&
         is_count(spec["leaseTransitions"]);
}

Object start_from(const std::optional<LeaseRecord>& base, const Annotations& annotations) {
  auto lease = base && base->source ? Object::parse(*base->source) : Object::object();
  lease["apiVersion"] = "coordination.k8s.io/v1";
  lease["kind"] = "Lease";
  auto& metadata = lease["metadata"];
  if (base) {
    // Without the uid, a PUT would silently bring a deleted Lease back.
    metadata["uid"] = base->uid;
    metadata["resourceVersion"] = std::to_string(base->version);
    metadata.erase("managedFields");  // most of the bytes, and the server keeps them when they are left out
  }

  Object merged = annotations;
  for (const auto& entry : metadata["annotations"].items()) {
    if (!entry.key().starts_with(annotation::prefix)) merged[entry.key()] = entry.value();
  }
  metadata["annotations"] = std::move(merged);
  return lease;
}

void apply(const MetadataChange& change, Object& metadata) {
  const auto before = change.before.empty() ? Object::object() : Object::parse(change.before);
  for (const auto& section : before.items()) {
    auto& present = metadata[section.key()];
    if (!section.value().is_object()) present = Object::array();
    for (const auto& entry : section.value().items()) {
      if (present.is_object()) present.erase(entry.key());
    }
  }
  if (!change.after.empty()) metadata.merge_patch(Object::parse(change.after));
}

std::string dump(const Object& lease) { return lease.dump(-1, ' ', false, Object::error_handler_t::replace); }

}  // namespace

std::optional<LeaseRecord> decode_lease(const Json& object) {
  const auto metadata = object["metadata"];
  const auto spec = object["spec"];
  LeaseRecord record{.uid = metadata["uid"].text()};
  const auto version = metadata["resourceVersion"].text();
  const auto [end, error] = std::from_chars(version.data(), version.data() + version.size(), record.version);
  // The items of a list have no kind.
  if (object["kind"].string().value_or("Lease") != "Lease" || record.uid.empty() || error != std::errc{} ||
      *end != '\0' || !is_well_formed(object)) {
    return std::nullopt;
  }

  record.holder = spec["holderIdentity"].text();
  record.duration = std::chrono::seconds(spec["leaseDurationSeconds"].integer().value_or(0));
  record.term = static_cast<std::int32_t>(spec["leaseTransitions"].integer().value_or(0));
  record.acquire_time = spec["acquireTime"].text();
  record.renew_time = spec["renewTime"].text();
  for (const auto& [key, value] : metadata["annotations"].members()) {
    if (key.starts_with(annotation::prefix)) record.annotations[key] = value.text();
  }
  record.source = std::make_shared<const std::string>(object.dump());
  return record;
}

std::string encode_lease(const LeaseWrite& write, const std::string& namespace_name,
                         const std::string& name) {
  auto lease = start_from(write.base, write.annotations);
  apply(write.metadata, lease["metadata"]);
  lease["metadata"]["namespace"] = namespace_name;
  lease["metadata"]["name"] = name;

  // The server refuses an empty time and a duration of zero, and takes null for "not set".
  const auto or_null = [](bool present, const auto& value) { return present ? Object(value) : Object(); };
  auto& spec = lease["spec"];
  spec["holderIdentity"] = write.holder;
  spec["leaseTransitions"] = write.term;
  spec["leaseDurationSeconds"] =
      or_null(write.duration > 0s, std::chrono::ceil<std::chrono::seconds>(write.duration).count());
  spec["acquireTime"] = or_null(!write.acquire_time.empty(), write.acquire_time);
  spec["renewTime"] = or_null(!write.renew_time.empty(), write.renew_time);
  return dump(lease);
}

std::string encode_annotated(const LeaseRecord& base, const Annotations& annotations) {
  return dump(start_from(base, annotations));
}

}  // namespace leasekeeper::kube
