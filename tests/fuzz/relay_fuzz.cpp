// A request to the relay reads the same however it is cut, and nothing in it can add a line to what is passed
// on.
#include "base/json.h"
#include "core/settings.h"
#include "fuzz/fuzz.h"
#include "kube/names.h"
#include "relay/http_parser.h"
#include "relay/lease_body.h"
#include "relay/websocket.h"

namespace leasekeeper::relay {
namespace {

struct Reader {
  bool take(std::string_view piece) {
    std::string_view bytes = kept.append(piece);
    if (parser.read_head(bytes)) parser.read_body(bytes, body);
    kept = std::string(bytes);
    return !parser.done() && parser.error().empty();
  }

  HttpParser parser{HttpParser::Kind::request};
  std::string kept;
  std::string body;
};

void check_lease(const ApiRequest& request, std::string_view type, std::string_view body) {
  const auto lease = read_lease_body(request, type, body);
  const auto reply = read_lease_reply({}, 200, type, body);
  EXPECT(!reply.record || !reply.record->uid.empty());
  if (lease.write.deletes && lease.write.version != 0)
    EXPECT(!rebase_lease_body(request, type, body, 7).empty());
  if (!lease.write.opaque.empty() || lease.write.deletes) return;
  EXPECT(kube::lease_name_problem(lease.name).empty());
  EXPECT(lease.write.holder.value_or("").size() <= longest_identity);
  EXPECT(lease.write.duration >= 0s && lease.write.duration <= longest_proxied_duration);
  EXPECT(lease.write.metadata.empty() || Json::parse(lease.write.metadata));
  EXPECT(!rebase_lease_body(request, type, body, 7).empty());
}

void check_request(std::string_view input) {
  Reader whole, cut;
  whole.take(input);
  fuzz::in_pieces(input, [&](std::string_view piece) { return cut.take(piece); });
  if (!whole.parser.done()) return;
  const Head& head = whole.parser.head();
  EXPECT(!cut.parser.done() || (cut.body == whole.body && cut.parser.head().lines == head.lines));
  for (const auto* text : {&head.method, &head.target, &head.authorization, &head.upgrade})
    EXPECT(text->find_first_of("\r\n") == std::string::npos);
  EXPECT(head.lines.find("\n\r") == std::string::npos && head.lines.find("\n\n") == std::string::npos);

  std::string lines;
  for_each_field(head.lines, [&](std::string_view name, std::string_view value) {
    lines.append(name).append(": ").append(value).append("\r\n");
  });
  EXPECT(lines == head.lines);

  const auto request = classify(head.method, head.target, !head.upgrade.empty());
  if (!request.lease_namespace.empty()) check_lease(request, head.field("content-type"), whole.body);
}

// What is passed on is what came, but for an unfinished header and the one pong.
void check_frames(std::string_view input) {
  WebSocketFrames plain, whole, cut;
  std::string from_plain, from_whole, from_cut;
  plain.pass(input, from_plain);
  EXPECT(input.starts_with(from_plain) && input.size() - from_plain.size() < 14);

  whole.expect_pong();
  cut.expect_pong();
  whole.pass(input, from_whole);
  fuzz::in_pieces(input, [&](std::string_view piece) {
    cut.pass(piece, from_cut);
    return true;
  });
  EXPECT(from_whole == from_cut && whole.between_frames() == cut.between_frames());
  EXPECT(from_whole == from_plain || from_whole.size() + 2 == from_plain.size());
}

void check(std::string_view input) {
  check_request(input);
  for (const auto* type : {"application/vnd.kubernetes.protobuf", "application/apply-patch+yaml"}) {
    check_lease({.verb = "update", .lease_name = "lease", .forced = true}, type, input);
  }
  check_frames(input);
}

}  // namespace
}  // namespace leasekeeper::relay

FUZZ_TARGET(leasekeeper::relay::check)
