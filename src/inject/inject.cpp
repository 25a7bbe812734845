#include "inject/inject.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "inject/changes.h"
#include "inject/choice.h"
#include "inject/election.h"
#include "inject/network_policy.h"
#include "inject/probes.h"
#include "inject/profile.h"
#include "inject/proxy_mode.h"
#include "inject/rbac.h"
#include "inject/sidecar.h"
#include "inject/traffic.h"
#include "inject/undo.h"
#include "yaml/writer.h"

namespace leasekeeper::inject {
namespace {

// Each workload is compared with every Service, so their number bounds the time.
constexpr std::size_t most_workloads = 100;

// Does `work`, and puts the place in front of any error: its own line, else that of `object`.
void placing_errors(const Manifests& manifests, const Node* object, const auto& work) {
  const auto placed = [&](const Error& error) {
    const int line = error.line == 0 && object != nullptr ? object->source.line : error.line;
    const auto id = object != nullptr ? " (" + id_of(*object) + ")" : "";
    return line == 0 ? error.what() : fmt::format("{}{}: {}", manifests.where(line), id, error.what());
  };
  try {
    work();
  } catch (const Refusal& refusal) {
    throw Refusal(placed(refusal));
  } catch (const Error& error) {
    throw Error(0, placed(error));
  }
}

// For exclusive and always-on mode. One refusal names all that is missing.
void settle(Target& target) {
  const std::vector<std::function<void(Target&)>> steps{
      check_not_webhook, settle_lease, settle_election, carry_over_settings,
      share_kubeconfig,  move_probes,  keep_answering,  reach_controller};
  std::vector<std::string> missing;
  for (const auto& step : steps) {
    try {
      step(target);
    } catch (const Refusal& refusal) {
      missing.emplace_back(refusal.what());
    }
  }
  if (missing.size() > 1) missing.emplace_back("--mode proxy needs none of this");
  if (!missing.empty()) throw Refusal(fmt::to_string(fmt::join(missing, ". Also, ")));
}

bool is_addition(const Node& object) { return is_rbac(object) || is_network_policy(object); }

class Injector {
 public:
  Injector(Manifests& manifests, const Request& request) : manifests_(manifests), request_(request) {}

  Result add() {
    const auto workloads = choose_workloads(manifests_.objects(), request_.workloads, request_.settings);
    check_choice(workloads);
    std::vector<Node> originals;
    for (const Node* object : manifests_.objects())
      originals.push_back(request_.output == Output::patch ? *object : Node{});
    for (Node* workload : workloads) placing_errors(manifests_, workload, [&] { add_to(*workload); });

    if (uses_default_image_) {
      notices_.push_back(fmt::format(
          "no image is published, so the sidecar's is {}: push your own and give --image", default_image));
    }
    if (request_.output == Output::manifests) return {std::move(manifests_).text(), notices_};
    if (request_.output == Output::rbac) return {as_stream(rbac_), notices_};
    if (!rbac_.empty()) notices_.emplace_back("a patch cannot add objects: --output rbac prints them");
    return {as_stream(patches(originals)), notices_};
  }

  Result remove() {
    if (!request_.workloads.empty()) choose_workloads(manifests_.objects(), request_.workloads, {});
    for (Node* object : manifests_.objects())
      placing_errors(manifests_, object, [&] { remove_from(*object); });
    return {std::move(manifests_).text(), notices_};
  }

 private:
  void check_choice(const std::vector<Node*>& workloads) {
    if (workloads.empty() && !manifests_.empty())
      notices_.emplace_back("the input has no Deployment, StatefulSet, DaemonSet or Pod to inject");
    if (request_.workloads.empty()) note_those_left_out(workloads);
    auto fresh = workloads;
    std::erase_if(fresh, [](const Node* workload) { return has_sidecar(*workload); });
    if (fresh.size() > most_workloads) {
      throw Error(0, fmt::format("{} workloads to inject is past the limit of {}: split the input",
                                 fresh.size(), most_workloads));
    }
    for (const auto* flag : {"lease", "watch-lease", "entrypoint"}) {
      if (workloads.size() < 2 || fresh.empty() || !request_.settings.has(flag)) continue;
      throw Refusal(fmt::format(
          "--{0} is for one workload, but both {1} and {2} are controllers: give --workload, or annotate "
          "each with leasekeeper.io/{0}",
          flag, id_of(*workloads[0]), id_of(*workloads[1])));
    }
  }

  void add_to(Node& workload) {
    if (has_sidecar(workload) && request_.output != Output::manifests) {
      throw Refusal(
          "it has the sidecar already, so this output would leave it out: pipe the input through "
          "`leasekeeper inject --remove` first");
    }
    if (has_sidecar(workload)) return upgrade(workload);
    if (is_for_windows(workload))
      return notices_.push_back(id_of(workload) + ": left alone: leasekeeper runs only on Linux");
    if (name_of(workload).empty()) throw Error(0, "it has no metadata.name, which its Role is named after");
    const auto given = settings_for(workload, request_.settings);
    if (given.has("identity"))
      throw Refusal("--identity would be the same on every replica, and each would lead: leave it out");

    const Node before = workload;
    if (asks_for_proxy_mode(given, is_labelled(workload))) {
      add_proxy_mode(workload, given, manifests_, notices_,
                     [this](Target& target) { return add_keeper(target); });
    } else {
      add_other_mode(workload, given);
    }
    if (same(before, workload)) return;
    record_undo(before, workload);
    Node undone = workload;
    undo(undone);
    if (!same(before, undone))
      throw Error(0, "two of its mounts or variables have one name, so this could not be undone: rename one");
    uses_default_image_ = uses_default_image_ || given.text("image").empty();

    auto rbac = std::exchange(pending_, {});
    for (const auto& made : rbac) check_name_is_free(made);
    rbac_.insert(rbac_.end(), rbac.begin(), rbac.end());
    // The Role may have gone in ahead of the workload. Then that copy is brought up to date.
    std::erase_if(rbac, [&](const Node& made) { return replace_in_input(made); });
    manifests_.add_after(workload, std::move(rbac));
  }

  // Exclusive or always-on mode.
  void add_other_mode(Node& workload, const Settings& given) {
    Node& container = choose_container(workload, given);
    const Node& profile =
        given.has("profile") ? profile_named(given.text("profile")) : profile_for(container);
    Target target{workload, container, profile, given, manifests_, notices_};
    apply_profile(target);
    settle(target);
    add_keeper(target);
    const auto& settings = target.settings;
    const auto lease_namespace = settings.text("namespace", target.pod_namespace());
    target.notice(fmt::format(
        "{} on the Lease {}{}{}, with the profile {}", settings.text("mode", "exclusive"), lease_namespace,
        lease_namespace.empty() ? "" : "/", settings.text("lease"), target.profile.key));
  }

  long add_keeper(Target& target) {
    request_.check_run_flags(run_words(target.settings));
    const long port = add_sidecar(target);
    for (const auto& made : {make_rbac(target), make_network_policy(target, port)})
      pending_.insert(pending_.end(), made.begin(), made.end());
    return port;
  }

  void upgrade(Node& workload) {
    const Node before = workload;
    for (const auto* list : {"initContainers", "containers"}) {
      if (!pod_of(workload)["spec"][list]) continue;
      for (auto& container : pod_spec_of(workload).at(list).children) {
        if (RE2::FullMatch(container["name"].text(), R"(leasekeeper(-\d)?)"))
          update_sidecar(container, pod_of(before)["spec"], settings_for(workload, request_.settings));
      }
    }
    notices_.push_back(
        id_of(workload) +
        (same(before, workload) ? ": it has the sidecar already" : ": its sidecar is updated") +
        "; to change more than --image and --resources, use --remove first");
  }

  void note_those_left_out(const std::vector<Node*>& chosen) {
    const std::set<const Node*> known(chosen.begin(), chosen.end());
    const auto& all = manifests_.objects();
    const auto count = std::count_if(all.begin(), all.end(), [&](const Node* object) {
      return is_workload(*object) && !known.contains(object);
    });
    if (count > 0)
      notices_.push_back(fmt::format(
          "{} of the workloads {} left alone; if one holds an election, give it the label {}: \"true\"",
          count, count == 1 ? "is" : "are", inject_label));
  }

  // Of two objects with one name, applying keeps only the later.
  void check_name_is_free(const Node& made) const {
    const auto check = [&](const Node& other) {
      if (id_of(other) != id_of(made) || !may_share_namespace(namespace_of(other), namespace_of(made)))
        return;
      const auto& owner = annotation(other, injected_for_annotation).text();
      if (owner == annotation(made, injected_for_annotation).text()) return;
      throw Error(0, fmt::format("its {} would replace {}: rename one of them", id_of(made),
                                 owner.empty() ? "another of that name in the input" : "that of " + owner));
    };
    for (const Node* object : manifests_.objects()) check(*object);
    for (const Node& object : rbac_) check(object);
  }

  bool replace_in_input(const Node& made) {
    for (Node* object : manifests_.objects()) {
      if (id_of(*object) != id_of(made) || namespace_of(*object) != namespace_of(made)) continue;
      for (const auto* field : {"rules", "subjects", "spec"}) {
        if (!same((*object)[field], made[field])) object->set(field, made[field]);
      }
      return true;
    }
    return false;
  }

  void remove_from(Node& object) {
    const auto owner =
        is_workload(object) ? id_of(object) : annotation(object, injected_for_annotation).text();
    if (owner.empty() || (!request_.workloads.empty() && !is_named(request_.workloads, owner))) return;
    if (is_addition(object)) return manifests_.drop(object);
    undo(object);
    if (is_workload(object) && has_sidecar(object))
      notices_.push_back(owner + ": its sidecar stays, because inject did not add it");
  }

  std::vector<Node> patches(const std::vector<Node>& originals) const {
    std::vector<Node> made;
    for (std::size_t index = 0; index < originals.size(); ++index) {
      const Node& object = *manifests_.objects()[index];
      if (!is_addition(object) && !same(originals[index], object))
        made.push_back(make_patch(originals[index], object));
    }
    return made;
  }

  static std::string as_stream(const std::vector<Node>& objects) {
    std::string text;
    for (const auto& object : objects)
      text.append(text.empty() ? "" : "---\n").append(yaml::write_yaml(object));
    return text;
  }

  Manifests& manifests_;
  const Request& request_;
  std::vector<std::string> notices_;
  std::vector<Node> rbac_;     // and NetworkPolicies
  std::vector<Node> pending_;  // of those, the ones for the workload at hand
  bool uses_default_image_ = false;
};

}  // namespace

Result transform(std::string input, const Request& request) {
  const auto text = yaml::to_utf8(std::move(input));
  Manifests manifests(text);
  Result result;
  placing_errors(manifests, nullptr, [&] {
    manifests.read();
    Injector injector(manifests, request);
    const bool is_empty = manifests.empty();
    result = request.remove ? injector.remove() : injector.add();
    if (is_empty) result.notices.emplace_back("the input is empty: did the command before this one fail?");
  });
  return result;
}

}  // namespace leasekeeper::inject
