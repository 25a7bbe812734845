// Injecting twice changes nothing more, and removing gives the original's values back.
#include <algorithm>
#include <optional>

#include "fuzz/fuzz.h"
#include "inject/inject.h"
#include "yaml/documents.h"
#include "yaml/reader.h"

namespace leasekeeper::inject {
namespace {

std::optional<std::string> attempt(std::string_view input, const Request& request) {
  try {
    return transform(std::string(input), request).text;
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<Node> objects_in(const std::string& text) {
  std::vector<Node> objects;
  for (const auto& document : yaml::split_documents(text)) {
    if (auto node = yaml::read_yaml(document.body)) objects.push_back(std::move(node));
  }
  return objects;
}

void check(std::string_view input) {
  Request request;
  auto injected = attempt(input, request);
  if (!injected) {
    request.settings.offer("lease", "fuzz");
    injected = attempt(input, request);
  }
  if (!injected) return;
  EXPECT(attempt(*injected, request) == injected);

  // The input may have been injected before, so it goes through the removal too.
  const auto original = attempt(input, {.remove = true});
  if (!original) return;
  const auto restored = attempt(*injected, {.remove = true});
  EXPECT(restored);
  const auto before = objects_in(*original);
  const auto after = objects_in(*restored);
  EXPECT(std::equal(before.begin(), before.end(), after.begin(), after.end(), yaml::same));

  request.output = Output::patch;
  if (const auto patch = attempt(input, request)) {
    for (const auto& object : objects_in(*patch)) EXPECT(object["kind"]);
  }
}

}  // namespace
}  // namespace leasekeeper::inject

FUZZ_TARGET(leasekeeper::inject::check)
