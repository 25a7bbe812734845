#include "relay/lease_body.h"

#include <charconv>
#include <nlohmann/json.hpp>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "base/json.h"
#include "base/text.h"
#include "core/settings.h"
#include "kube/lease_json.h"
#include "kube/names.h"
#include "yaml/json.h"
#include "yaml/reader.h"

namespace leasekeeper::relay {
namespace {

using Object = nlohmann::json;
using protozero::pbf_reader;

// Each field as a number and a wire type, since protozero asserts that the type is the one asked for.
constexpr std::uint32_t bytes_at(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::length_delimited);
}
constexpr std::uint32_t number_at(std::uint32_t field) {
  return protozero::tag_and_type(field, protozero::pbf_wire_type::varint);
}

// The field numbers are those of Kubernetes' generated.proto files.
void add_entry(Object& map, pbf_reader entry) {
  std::string key, value;
  while (entry.next()) {
    switch (entry.tag_and_type()) {
      case bytes_at(1): key = entry.get_string(); break;
      case bytes_at(2): value = entry.get_string(); break;
      default: entry.skip();
    }
  }
  map[key] = value;
}

Object owner_from(pbf_reader message) {
  auto owner = Object::object();
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_at(1): owner["kind"] = message.get_string(); break;
      case bytes_at(3): owner["name"] = message.get_string(); break;
      case bytes_at(4): owner["uid"] = message.get_string(); break;
      case bytes_at(5): owner["apiVersion"] = message.get_string(); break;
      case number_at(6): owner["controller"] = message.get_uint64() != 0; break;
      case number_at(7): owner["blockOwnerDeletion"] = message.get_uint64() != 0; break;
      default: message.skip();
    }
  }
  return owner;
}

Object metadata_from(pbf_reader message) {
  auto metadata = Object::object();
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_at(1): metadata["name"] = message.get_string(); break;
      case bytes_at(5): metadata["uid"] = message.get_string(); break;
      case bytes_at(6): metadata["resourceVersion"] = message.get_string(); break;
      case bytes_at(11): add_entry(metadata["labels"], message.get_message()); break;
      case bytes_at(12): add_entry(metadata["annotations"], message.get_message()); break;
      case bytes_at(13): metadata["ownerReferences"].push_back(owner_from(message.get_message())); break;
      case bytes_at(14): metadata["finalizers"].push_back(message.get_string()); break;
      default: message.skip();
    }
  }
  return metadata;
}

std::string time_from(pbf_reader message) {
  std::chrono::microseconds since_epoch{};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_at(1): since_epoch = std::chrono::seconds(message.get_uint32()); break;
      case number_at(2): since_epoch += std::chrono::microseconds(message.get_uint32() / 1000); break;
      default: message.skip();
    }
  }
  return format_time(WallTime(since_epoch));
}

Object spec_from(pbf_reader message) {
  auto spec = Object::object();
  while (message.next()) {
    switch (message.tag_and_type()) {
      case bytes_at(1): spec["holderIdentity"] = message.get_string(); break;
      case number_at(2): spec["leaseDurationSeconds"] = message.get_int32(); break;
      case bytes_at(3): spec["acquireTime"] = time_from(message.get_message()); break;
      case bytes_at(4): spec["renewTime"] = time_from(message.get_message()); break;
      case number_at(5): spec["leaseTransitions"] = message.get_int32(); break;
      case bytes_at(6): spec["strategy"] = message.get_string(); break;
      default: message.skip();
    }
  }
  return spec;
}

bool is_protobuf(std::string_view type) { return type.starts_with("application/vnd.kubernetes.protobuf"); }

// A magic number, then an envelope whose second field is the object.
std::optional<protozero::data_view> object_in(std::string_view body) {
  constexpr std::string_view magic("k8s\0", 4);
  if (!body.starts_with(magic)) return std::nullopt;
  pbf_reader envelope(body.data() + magic.size(), body.size() - magic.size());
  if (!envelope.next(2, protozero::pbf_wire_type::length_delimited)) return std::nullopt;
  return envelope.get_view();
}

std::string protobuf_as_json(std::string_view body) {
  const auto object = object_in(body);
  if (!object) return "";
  auto lease = Object::object();
  for (pbf_reader message(*object); message.next();) {
    switch (message.tag_and_type()) {
      case bytes_at(1): lease["metadata"] = metadata_from(message.get_message()); break;
      case bytes_at(2): lease["spec"] = spec_from(message.get_message()); break;
      default: message.skip();
    }
  }
  return lease.dump();  // throws on text that is not UTF-8, which could not be written back as it is
}

// Of DeleteOptions. Empty if there is none.
std::string version_precondition(std::string_view type, std::string_view body) {
  if (!is_protobuf(type)) return Json::parse(body)["preconditions"]["resourceVersion"].text();
  try {
    pbf_reader options(object_in(body).value_or(protozero::data_view("")));
    if (!options.next(2, protozero::pbf_wire_type::length_delimited)) return "";
    pbf_reader preconditions = options.get_message();
    return preconditions.next(2, protozero::pbf_wire_type::length_delimited) ? preconditions.get_string()
                                                                             : "";
  } catch (const protozero::exception&) {
    return "";
  }
}

Json parse(std::string_view type, std::string_view body) {
  try {
    if (is_protobuf(type)) return Json::parse(protobuf_as_json(body));
    if (auto json = Json::parse(body); json || type.find("yaml") == std::string_view::npos) return json;
    yaml::Budget budget{.values_limit = 10'000, .aliased_values_limit = 10'000};
    return Json::parse(yaml::write_json(yaml::read_yaml(body, 0, budget), "{}"));
  } catch (const std::exception&) {
    return {};
  }
}

// What the keeper's own writes have to carry for the controller. Our annotations are the keeper's to write.
std::string own_metadata(const Json& metadata) {
  auto kept = Object::object();
  for (const auto* map : {"labels", "annotations"}) {
    for (const auto& [key, value] : metadata[map].members()) {
      if (!key.starts_with(annotation::prefix) && value.string()) kept[map][key] = value.text();
    }
  }
  for (const auto* list : {"ownerReferences", "finalizers"}) {
    if (!metadata[list].items().empty()) kept[list] = Object::parse(metadata[list].dump());
  }
  return kept.empty() ? "" : kept.dump();
}

bool has_member(const Json& object, std::string_view name) {
  const auto members = object.members();
  return std::any_of(members.begin(), members.end(),
                     [&](const auto& member) { return member.first == name; });
}

}  // namespace

LeaseBody read_lease_body(const ApiRequest& request, std::string_view content_type, std::string_view body) {
  const Json lease = parse(content_type, body);
  const Json spec = lease["spec"];
  LeaseBody result{.name = request.verb == "create" ? lease["metadata"]["name"].text() : request.lease_name};
  const auto not_understood = [&](const char* problem) {
    result.write.opaque = problem;
    return result;
  };

  const bool applies = content_type.starts_with("application/apply-patch");
  const bool merges = request.verb == "patch" && !applies;
  result.write.deletes = request.verb == "delete";
  if (result.write.deletes) {
    result.write.version = kube::parse_version(version_precondition(content_type, body));
    return result;
  }
  if (content_type.starts_with("application/json-patch")) return not_understood("it is a JSON patch");
  // An unforced apply would conflict with the keeper's writes after a rollback.
  if (applies && !request.forced) return not_understood("it is an apply without force");
  if (!spec || (request.verb == "patch" && spec.members().empty()) ||
      !kube::lease_name_problem(result.name).empty())
    return not_understood("it holds no Lease's name and spec");
  if (!spec["strategy"].text().empty()) return not_understood("it uses coordinated leader election");

  const Json holder = spec["holderIdentity"];
  if ((holder && !holder.string()) || holder.text().size() > longest_identity)
    return not_understood("its holder is no text of up to 512 bytes");
  const auto seconds = spec["leaseDurationSeconds"].integer().value_or(0);
  const bool usable =
      seconds == 0 || (seconds >= shortest_proxied_duration / 1s && seconds <= longest_proxied_duration / 1s);
  if (!usable && !holder.text().empty()) return not_understood("its duration is under 2s or over a day");

  auto& write = result.write;
  if (request.verb != "patch" || has_member(spec, "holderIdentity")) write.holder = holder.text();
  write.merges = merges;
  write.creates = request.verb == "create";
  write.duration = usable ? seconds * 1s : 0s;
  write.version = kube::parse_version(lease["metadata"]["resourceVersion"].text());
  if (const auto time = parse_time(spec["renewTime"].text())) write.renew_time = format_time(*time);
  write.metadata = own_metadata(lease["metadata"]);
  return result;
}

std::string rebase_lease_body(const ApiRequest& request, std::string_view content_type, std::string_view body,
                              std::uint64_t version) {
  const bool deletes = request.verb == "delete";
  if (!is_protobuf(content_type)) {
    auto object = Object::parse(parse(content_type, body).dump(), nullptr, false);
    if (!object.is_object()) return std::string(body);
    Object change{{"resourceVersion", std::to_string(version)}};
    if (!deletes) change["annotations"][annotation::reported_by] = "";
    object.merge_patch({{deletes ? "preconditions" : "metadata", change}});
    return object.dump();
  }

  // A decoder merges a message that is repeated, and keeps the last of a repeated string. So the changes are
  // appended, and every field that is not known here stays as it is.
  std::string change, object = object_in(body).value_or(protozero::data_view("")).to_string();
  protozero::pbf_writer(change).add_string(deletes ? 2 : 6, std::to_string(version));
  if (!deletes) {
    std::string entry;
    protozero::pbf_writer(entry).add_string(1, annotation::reported_by);
    protozero::pbf_writer(entry).add_string(2, "");
    protozero::pbf_writer(change).add_message(12, entry);
  }
  protozero::pbf_writer(object).add_message(deletes ? 2 : 1, change);
  std::string envelope(body);
  protozero::pbf_writer(envelope).add_bytes(2, object);
  return envelope;
}

LeaseResult read_lease_reply(LeaseRequest request, int status, std::string_view content_type,
                             std::string_view body) {
  LeaseResult result{std::move(request), status / 100 == 2 ? Outcome::ok
                                         : status == 404   ? Outcome::not_found
                                         : status == 409   ? Outcome::conflict
                                                           : Outcome::failed};
  if (result.outcome == Outcome::ok) result.record = kube::decode_lease(parse(content_type, body));
  if (result.record) result.record->source.reset();
  return result;
}

StrangersWrite read_strangers_write(const ApiRequest& request, std::string_view content_type,
                                    std::string_view body, Time sent) {
  const Json lease = parse(content_type, body);
  const auto record = request.verb == "delete" ? std::nullopt : kube::decode_lease(lease);
  const bool expires = record && !record->holder.empty() && record->duration > 0s;
  return {{request.lease_namespace,
           request.verb == "create" ? lease["metadata"]["name"].text() : request.lease_name},
          expires ? sent + std::min(record->duration, longest_duration) : long_ago};
}

}  // namespace leasekeeper::relay
