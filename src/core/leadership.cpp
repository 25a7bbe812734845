#include "core/leadership.h"

namespace leasekeeper {

Annotations Leadership::report(const Step& step, const std::optional<LeaseRecord>& base,
                               std::optional<std::int32_t> term, const std::string& identity) const {
  const auto& settings = parts_.settings;
  Annotations annotations = base ? base->annotations : Annotations{};
  parts_.supervisor.budget().annotate(step, annotations, identity);
  if (!term) return annotations;

  annotations[annotation::mode] = name(settings.guard.mode);
  annotations[annotation::controller] = name(parts_.shim.report().state);
  if (parts_.supervisor.restarter.meets_request()) report_as_stopping(annotations);
  annotations[annotation::starts] = std::to_string(parts_.shim.report().process);
  annotations[annotation::pressure] = name(parts_.pressure.level());
  parts_.interruptions.annotate(annotations);
  annotations[annotation::version] = settings.version;
  annotations[annotation::pod] = settings.pod;
  if (settings.pod.empty()) annotations.erase(annotation::pod);
  for (const auto* key : {annotation::revision, annotation::other_leases, annotation::kept_because,
                          annotation::keeping, annotation::keeper, annotation::deleting})
    annotations.erase(key);
  return annotations;
}

}  // namespace leasekeeper
