#include "core/restarts/requests.h"

#include <array>
#include <utility>

namespace leasekeeper {
namespace {

constexpr std::array kinds{Requests::Kind::step_down, Requests::Kind::restart};

const char* key(Requests::Kind kind) {
  return kind == Requests::Kind::restart ? annotation::restart : annotation::step_down;
}

bool names_term(std::string_view request, std::int32_t term) {
  return !request.empty() && request.substr(0, request.find(':')) == std::to_string(term);
}

}  // namespace

void report_as_stopping(Annotations& annotations) {
  auto& state = annotations[annotation::controller];
  if (state == name(ControllerState::running)) state = name(ControllerState::stopping);
}

std::optional<Requests::Kind> Requests::advance(Step& step, const std::optional<LeaseRecord>& record,
                                                const std::optional<Term>& term) {
  const auto taking = std::exchange(taking_, std::nullopt);
  pause_stands_ = pause_is_over_ = false;
  if (!record) return std::nullopt;

  if (const auto pause = record->annotation_value(annotation::pause); !pause.empty()) {
    const auto until = step.calendar.parse(pause);
    // A pause passes from one keeper to the next, and ends once any other elector has led.
    pause_is_over_ = until && (another_elector_has_led(*record) || step.due_or_wake(*until));
    pause_stands_ = until && !pause_is_over_;
  }
  if (!term) return std::nullopt;

  const auto obeyed = record->annotation_value(annotation::obeyed);
  for (const auto kind : kinds) {
    const auto value = record->annotation_value(key(kind));
    if (!taking_ && names_term(value, term->number) && value != obeyed) taking_ = {kind, std::string(value)};
  }
  if (taking && taking->value == obeyed && names_term(obeyed, term->number)) return taking->kind;
  return std::nullopt;
}

void Requests::tidy(Annotations& annotations, std::int32_t term) const {
  if (pause_is_over_) annotations.erase(annotation::pause);
  if (taking_) annotations[annotation::obeyed] = taking_->value;
  if (taking_ && taking_->kind == Kind::restart) report_as_stopping(annotations);

  const auto obeyed = annotations.find(annotation::obeyed);
  for (const auto kind : kinds) {
    const auto request = annotations.find(key(kind));
    if (request == annotations.end()) continue;
    const bool taken = obeyed != annotations.end() && obeyed->second == request->second;
    if (taken || !names_term(request->second, term)) annotations.erase(request);
  }
}

}  // namespace leasekeeper
