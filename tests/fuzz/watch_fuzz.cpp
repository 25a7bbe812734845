// A watch reports the same however its stream is cut, and ends exactly once.
#include "fuzz/fuzz.h"
#include "kube/watch_stream.h"

namespace leasekeeper::kube {
namespace {

std::string transcript(const std::function<void(WatchStream&)>& feed) {
  std::string seen;
  int ends = 0;
  WatchStream stream({.on_change = [&](const LeaseRecord& lease) { seen += "changed " + *lease.source; },
                      .on_delete = [&](const LeaseRecord& lease) { seen += "deleted " + *lease.source; },
                      .on_end =
                          [&](const LeaseReply& reply) {
                            ++ends;
                            EXPECT((reply.outcome == Outcome::ok) == reply.error.empty());
                            EXPECT(reply.retry_after >= 0s && reply.retry_after <= 1h);
                            EXPECT(reply.error.size() < 500);
                            seen += reply.error;
                          }});
  const auto owner = std::make_shared<int>();
  stream.tie_to(owner);
  feed(stream);
  stream.end({Outcome::ok});
  EXPECT(ends == 1);
  return seen;
}

void check(std::string_view input) {
  const auto whole = transcript([&](WatchStream& stream) { stream.take(input); });
  const auto cut = transcript([&](WatchStream& stream) {
    fuzz::in_pieces(input, [&](std::string_view piece) { return stream.take(piece); });
  });
  EXPECT(whole == cut);
}

}  // namespace
}  // namespace leasekeeper::kube

FUZZ_TARGET(leasekeeper::kube::check)
