// What happens to the text: its forms, its faults and its limits.
#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <random>

#include "base/json.h"
#include "inject/injection.h"

namespace leasekeeper::support {
namespace {

const Words lease = {"--lease=own"};

const std::string json_pod =
    R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"p"},"x":[1e3,1.50,"010",null,"\ud83d\ude00\u2028\/"],)"
    R"("spec":{"containers":[{"name":"c","command":["/c","--leader-elect"]}]}})";

std::string repeated(const std::string& text, std::size_t times) {
  std::string all;
  while (times-- > 0) all += text;
  return all;
}

std::string with_crlf(const std::string& text) {
  std::string out;
  for (const char letter : text) out += letter == '\n' ? "\r\n" : std::string(1, letter);
  return out;
}

// The content by another reader than inject's. A scalar's tag tells plain ("?") from quoted ("!").
std::string meaning(const YAML::Node& node) {
  if (node.IsNull()) return "null";
  if (node.IsScalar()) return node.Tag() + json_quote(node.Scalar());
  Words parts;
  for (const auto& part : node)
    parts.push_back(node.IsMap() ? meaning(part.first) + ":" + meaning(part.second) : meaning(part));
  return fmt::format("{}({})", node.IsMap() ? "map" : "list", fmt::join(parts, ","));
}

// Writes a workload in a random layout, with awkward values round the places that injection changes.
class Author {
 public:
  explicit Author(unsigned seed)
      : random_(seed), step_(pick({"  ", "    ", " "})), dash_indent_(chance(2) ? "" : step_) {}

  bool chance(unsigned one_in) { return random_() % one_in == 0; }

  std::string bystander() { return "kind: ConfigMap\n" + shuffled({extra(""), extra(""), extra("")}); }

  std::string workload() {
    const auto in = [&](std::size_t depth) { return repeated(step_, depth); };
    const auto dash = in(3) + dash_indent_, at = dash + "  ";
    const auto word = "\n" + at + dash_indent_ + "- ";
    auto container =
        shuffled({at + "name: main\n",
                  at + "command:" + pick({" [/web]", word + "/web", word + "'/web' # entry"}) + "\n",
                  at + "args:" + pick({"", "", " &args"}) + word + "\"010\"" + word +
                      pick({"--leader-elect", "'--leader-elect=true'"}) + word + "'no'\n",
                  at + "livenessProbe:" + pick({" ", "\n" + at + step_}) + "{httpGet: {port: 80}}\n",
                  pick({"", at + "volumeMounts: []\n", at + "volumeMounts:\n",
                        at + "volumeMounts:" + word + "{name: v, mountPath: /v}\n"}),
                  extra(at), extra(at)});
    container.replace(container.find(at), at.size(), dash + "- ");

    const auto pod =
        shuffled({in(3) + "containers:\n" + container, extra(in(3)),
                  pick({"", in(3) + "volumes: null\n", in(3) + "initContainers: [{name: first}]\n"})});
    const auto metadata =
        shuffled({step_ + "name: web\n", extra(step_),
                  pick({"", step_ + "annotations:\n", step_ + "annotations: {a: 'true'}\n"})});
    return shuffled({"apiVersion: apps/v1\n", "kind: Deployment\n", "metadata:\n" + metadata, extra(""),
                     "spec:\n" + in(1) + "template:\n" + in(2) + "spec:\n" + pod}) +
           (contains(container, "&args") ? "alias: *args\n" : "");
  }

 private:
  std::string pick(const Words& choices) { return choices[random_() % choices.size()]; }

  std::string shuffled(Words entries) {
    std::shuffle(entries.begin(), entries.end(), random_);
    return fmt::to_string(fmt::join(entries, ""));
  }

  std::string scalar() {
    const auto text = pick(
        {"true", "no", "y", "010", "1e3", "0x1F", "1_000", "-.5", "2001-12-14", "null", "~", "a b", "é"});
    return pick({text, "'" + text + "'", '"' + text + '"', R"("a: #b\n\t\"")", "''"});
  }

  // An entry that Kubernetes does not know.
  std::string extra(const std::string& indent) {
    const auto below = "\n" + indent + step_;
    const auto value =
        pick({scalar(), scalar() + "  # remark", "", fmt::format("[{}, {{k: {}}}]", scalar(), scalar()),
              below + "- " + scalar() + "\n" + below + "- k: " + scalar(), "two" + below + "lines",
              pick({"|", "|-", "|+", ">", ">-"}) + below + "# text" + below + "---" + below + "  more" +
                  pick({"", "\n"})});
    return fmt::format("{}x{}: {}\n{}", indent, ++keys_, value, chance(4) ? indent + "# comment\n" : "");
  }

  std::mt19937 random_;
  std::string step_;
  std::string dash_indent_;
  int keys_ = 0;
};

void collect_extras(const YAML::Node& node, Words& extras) {
  if (!node.IsMap() && !node.IsSequence()) return;
  for (const auto& part : node) {
    if (node.IsSequence()) {
      collect_extras(part, extras);
    } else if (part.first.Scalar().starts_with('x') || part.first.Scalar() == "alias") {
      extras.push_back(part.first.Scalar() + meaning(part.second));
    } else {
      collect_extras(part.second, extras);
    }
  }
}

Words extras_of(const std::string& document) {
  Words extras;
  collect_extras(YAML::Load(document), extras);
  return extras;
}

TEST_CASE("inject: in any layout, nothing else changes and everything can be taken out") {
  for (unsigned seed = 0; seed < 300; ++seed) {
    Author author(seed);
    const bool crlf = author.chance(4);
    const auto saved = [&](const std::string& text) { return crlf ? with_crlf(text) : text; };
    const auto before = saved(std::string(author.chance(4) ? "\ufeff" : "") + author.bystander() +
                              "---\n# nothing\n--- # next\n");
    const auto workload = saved(author.workload());
    const auto after = saved("---\n" + author.bystander());
    const auto input = fmt::format("{}{}{}", before, workload, after);
    CAPTURE(seed);
    CAPTURE(input);

    const auto between = [&](const std::string& text) {
      REQUIRE(text.starts_with(before));
      REQUIRE(text.ends_with(after));
      return text.substr(before.size(), text.size() - before.size() - after.size());
    };
    const auto once = transform(input, lease).text;
    REQUIRE(contains(once, "--lease=own"));
    REQUIRE(extras_of(between(once)) == extras_of(workload));
    REQUIRE(occurrences(once, "\r\n") == (crlf ? occurrences(once, "\n") : 0));
    REQUIRE(transform(once, lease).text == once);
    REQUIRE(meaning(YAML::Load(between(removed(once)))) == meaning(YAML::Load(workload)));
  }
}

TEST_CASE("inject: comments, anchors and spelling stay in a changed document") {
  const auto once = transform(sample("values"), lease).text;
  const auto unknown = sample("values").find("unknown:");
  CHECK(contains(once, sample("values").substr(unknown, sample("values").find("  template:") - unknown)));
  CHECK(
      contains(once, R"(metadata: {labels: {app: values, version: "010", leasekeeper.io/sidecar: "true"}})"));
  CHECK(once.starts_with("# Values whose"));
}

TEST_CASE("inject: an edit under an anchor does not reach its aliases") {
  for (const std::string start : {"", "# one\r# two\n", "--- &root\n"}) {
    const auto input = "---\n" + start + edited(sample("values"), "args:", "args: &args") +
                       "      - {name: other, args: *args}\n";
    const auto once = transform(input, lease + Words{"--container=main"}).text;
    const auto containers =
        YAML::LoadAll(once).at(start.starts_with("---") ? 1 : 0)["spec"]["template"]["spec"]["containers"];
    CHECK(containers[0]["args"][0].Scalar() == "--leader-elect=false");
    CHECK(containers[1]["args"][0].Scalar() == "--leader-elect");
  }
}

TEST_CASE("inject: JSON stays JSON, and becomes a List to hold its Role") {
  const auto once = transform(json_pod + "\n", lease).text;
  const auto items = Json::parse(once)["items"].items();
  REQUIRE(items.size() == 3);
  CHECK(items[0]["x"].dump() == Json::parse(json_pod)["x"].dump());
  CHECK(contains(once, R"([1e3,1.50,"010",null,)"));
  CHECK(items[0]["spec"]["initContainers"].items().at(0)["ports"].items().at(0)["containerPort"].integer() ==
        4040);
  CHECK(items[1]["kind"].text() == "Role");
  CHECK(transform(once, lease).text == once);
  CHECK(Json::parse(removed(once)).dump() == Json::parse(json_pod).dump());

  const std::string other = "{ \"kind\": \"Secret\", \"a\": \"}\\\"{\" }\n";
  CHECK(transform(other + json_pod + "\n" + other, lease).text == other + once + other);
}

TEST_CASE("inject: a List's items are injected in place") {
  std::string list = "apiVersion: v1\nkind: List\nitems:\n- kind: Secret  # first\n-";
  for (const auto& line : lines(sample("power-manager"))) {
    if (!line.starts_with('#')) list += (list.ends_with('-') ? " " : "  ") + line + "\n";
  }
  const auto once = transform(list, {"--mode=exclusive"}).text;
  const auto items = YAML::Load(once)["items"];
  REQUIRE(items.size() == 4);
  CHECK(items[3]["kind"].Scalar() == "RoleBinding");
  CHECK(removed(once) == list);
}

TEST_CASE("inject: files as Windows saves them give the same result") {
  const auto clean = sample("operator");
  const auto expected = transform(clean, lease).text;
  CHECK(transform("\ufeff" + with_crlf(clean), lease).text == "\ufeff" + with_crlf(expected));
  CHECK(transform(clean.substr(0, clean.size() - 1), lease).text == expected);

  std::string utf16 = "\xff\xfe";
  for (const char letter : with_crlf(clean)) utf16 += {letter, '\0'};
  CHECK(transform(utf16, lease).text == with_crlf(expected));

  for (const std::string nothing : {"", "\n", "---\n---\n", "# only a comment", "null\n...\n"})
    CHECK(transform(nothing).text == nothing);
}

TEST_CASE("inject: an error names the document, the line and the cause") {
  const std::string first = "---\nkind: A\n---\n# nothing\n---\nkind: B\n";
  check_refused(first + "a: [1\nb: 2\n", {}, "document 2, line 8: not valid YAML");
  check_refused(first + "a: *b\n", {}, "document 2, line 7: *b names no anchor");
  check_refused(first + "a: \xff\n", {}, "document 2, line 7: invalid leading UTF-8");
  check_refused(first + "a:\n\tb: 1\n", {}, "indent with spaces, not tabs");
  check_refused(first + "a:\u00a0b\nc: d\n", {}, "no-break space");
  check_refused(first + "a: {{ .Values.a }}\n", {}, "render it first");
  check_refused("```yaml\n" + first, {}, "Markdown fence");
  check_refused("{\n  // why\n  \"kind\": \"A\"\n}", {}, "// begins no comment");
  check_refused("kind: A\r---\rkind: B\r", {}, "carriage return alone");
  check_refused("Pulled: chart\n---\nsome words\n", {}, "document 2, line 3: this is no Kubernetes object");
  check_refused(edited(sample("operator"), "command:\n        - /manager", "command: /manager"), lease,
                "document 3, line 40: command is a single value");
  check_refused(edited(sample("flux"), "port: healthz", "port: other"), {},
                "a probe names the port \"other\"");
}

TEST_CASE("inject: the limits are refused by name") {
  const auto nested = [](std::size_t depth) {
    return "kind: A\na: " + repeated("[", depth) + repeated("]", depth);
  };
  CHECK(transform(nested(128)).text == nested(128));
  check_refused(nested(100'000), {}, "limit of 128 levels");

  std::string bomb = "kind: A\na0: &a0 [x, x]\n";
  for (int level = 1; level < 60; ++level)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", level, level - 1);
  check_refused(bomb, {}, "limit of 250000 values");
  check_refused(repeated("---\n{apiVersion: v1, kind: Service}\n", 10'001), {},
                "limit of 10000 workloads, Services");
  check_refused(repeated("---\n", 100'001), {}, "limit of 100000 documents");
  check_refused(repeated("---\n" + sample("power-manager"), 101), {}, "limit of 100: split the input");
}

}  // namespace
}  // namespace leasekeeper::support
