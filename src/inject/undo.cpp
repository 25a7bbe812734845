#include "inject/undo.h"

#include <fmt/core.h>

#include <algorithm>

#include "inject/changes.h"
#include "inject/error.h"
#include "inject/object.h"
#include "yaml/reader.h"
#include "yaml/writer.h"

// A step is a mapping that stands for one value. It has a step for each named part that changed, or:
//   .drop, .put   in a list of words, the run to take out and the run to put in its place
//   .was          the value to put back once nothing is left; without it, the value goes
//   .at           where the words or the value stood
namespace leasekeeper::inject {
namespace {

Node word_step(const std::vector<Node>& before, const std::vector<Node>& after) {
  const auto [old_begin, new_begin] =
      std::mismatch(before.begin(), before.end(), after.begin(), after.end(), yaml::same);
  const auto [old_end, new_end] = std::mismatch(before.rbegin(), std::reverse_iterator(old_begin),
                                                after.rbegin(), std::reverse_iterator(new_begin), yaml::same);
  Node step = Node::mapping({{".at", Node::number(new_begin - after.begin())},
                             {".drop", Node::sequence({new_begin, new_end.base()})}});
  if (old_begin != old_end.base()) step.set(".put", Node::sequence({old_begin, old_end.base()}));
  step.flow = true;
  return step;
}

Node step_for(const Node* before, const Node& after) {
  const Node nothing;
  const Node& old = before != nullptr ? *before : nothing;
  Node step = Node::mapping();
  if (has_named_parts(after)) {
    for (const auto& change : changes(old, after)) {
      if (change.after == nullptr) {
        step.set(change.name, Node::mapping({{".at", Node::number(static_cast<long>(change.old_index))},
                                             {".was", *change.before}}));
      } else {
        const bool is_new_item = change.before == nullptr && after.kind == Node::Kind::sequence;
        step.set(change.name, is_new_item ? Node::mapping() : step_for(change.before, *change.after));
      }
    }
  } else if (after.kind == Node::Kind::sequence) {
    step = word_step(old.children, after.children);
  }
  if (before != nullptr && old.children.empty()) step.set(".was", old);
  return step;
}

[[noreturn]] void fail_as_changed(const Node& step) {
  throw Error(0, fmt::format("{} is no longer as inject left it", step.key));
}

std::ptrdiff_t place(const Node& step, const std::vector<Node>& among) {
  return std::min(step[".at"].integer_or(0), static_cast<long>(among.size()));
}

void put_back_words(Node& list, const Node& step) {
  const auto& drop = step[".drop"].items();
  const auto& put = step[".put"].items();
  const auto& words = list.items();
  auto run =
      std::search(words.begin() + place(step, words), words.end(), drop.begin(), drop.end(), yaml::same);
  if (run == words.end()) run = std::search(words.begin(), words.end(), drop.begin(), drop.end(), yaml::same);
  if (run == words.end()) fail_as_changed(step);
  list.children.insert(list.children.erase(run, run + std::ssize(drop)), put.begin(), put.end());
}

void take_step(Node& parent, const Node& step) {
  if (!has_named_parts(parent)) fail_as_changed(step);
  auto& parts = parent.children;
  // A volume that was added may be mounted twice.
  if (step.entries().empty() && parent.kind == Node::Kind::sequence) {
    std::erase_if(parts, [&](const Node& n) { return part_name(parent, n) == step.key; });
    return;
  }
  auto part = std::find_if(parts.begin(), parts.end(),
                           [&](const Node& n) { return part_name(parent, n) == step.key; });

  bool edits_inside = false;
  for (const auto& inner : step.entries()) {
    if (inner.key.starts_with('.') && inner.key != ".drop") continue;
    if (part == parts.end()) fail_as_changed(step);
    inner.key == ".drop" ? put_back_words(*part, step) : take_step(*part, inner);
    edits_inside = true;
  }
  if (edits_inside && !part->children.empty()) return;

  part = part != parts.end() ? parts.erase(part) : parts.begin() + place(step, parts);
  if (const Node* was = step.find(".was")) {
    part = parts.insert(part, *was);
    part->key = parent.kind == Node::Kind::mapping ? step.key : "";
    part->key_style = step.key_style;
  }
}

}  // namespace

void record_undo(const Node& before, Node& after) {
  annotate(after, undo_annotation, "");  // so that the steps remove the annotation too
  annotate(after, undo_annotation, yaml::write_yaml(step_for(&before, after)));
}

void undo(Node& object) {
  const Node record = annotation(object, undo_annotation);
  try {
    const Node steps = yaml::read_yaml(record.text());
    for (const auto& step : steps.entries()) take_step(object, step);
  } catch (const Error& error) {
    throw Error(record.source.line,
                fmt::format("cannot follow {}: {}; take the sidecar out by hand, or start from the "
                            "original manifest",
                            undo_annotation, error.what()));
  }
}

}  // namespace leasekeeper::inject
