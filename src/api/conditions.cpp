#include "api/conditions.hpp"

#include <fmt/ranges.h>

#include "api/choice.hpp"

namespace tenon::api {
namespace {

constexpr auto status_names = std::to_array<std::string_view>({"Unknown", "True", "False"});

Condition read_condition(Field field) {
  const std::string_view status = field["status"].view();
  return {.type = field["type"].string(),
          .status = status == "True"    ? Status::yes
                    : status == "False" ? Status::no
                                        : Status::unknown,
          .reason = field["reason"].string(),
          .message = field["message"].string(),
          .changed_at = field["lastTransitionTime"].time().value_or(Time{}),
          .observed_generation = field["observedGeneration"].integer()};
}

}  // namespace

std::string_view name_of(Status status) { return status_names[std::to_underlying(status)]; }

const Condition* find_condition(const Conditions& conditions, std::string_view type) {
  const auto found = std::ranges::find(conditions, type, &Condition::type);
  return found == conditions.end() ? nullptr : &*found;
}

bool is_true(const Conditions& conditions, std::string_view type) {
  const Condition* const condition = find_condition(conditions, type);
  return condition != nullptr && condition->status == Status::yes;
}

bool is_ready(const Metadata& meta, const Conditions& conditions) {
  return is_true(conditions, ready_condition) &&
         find_condition(conditions, ready_condition)->observed_generation == meta.generation;
}

ConditionEditor::ConditionEditor(const Metadata& meta, Conditions current,
                                 std::span<const std::string_view> dependencies, Time now)
    : stored_(current),
      conditions_(std::move(current)),
      dependencies_(dependencies.begin(), dependencies.end()),
      generation_(meta.generation),
      // Stored times have whole seconds, and an unchanged condition must compare equal.
      now_(std::chrono::floor<std::chrono::seconds>(now)) {
  for (const std::string_view type : dependencies) {
    if (find_condition(conditions_, type) != nullptr) continue;
    write(type, Status::unknown, "AwaitingReconciliation", "Not checked yet", meta.created_at);
  }
  if (!dependencies.empty() && find_condition(conditions_, ready_condition) == nullptr) {
    derive_ready(meta.created_at);
  }
}

void ConditionEditor::set(std::string_view type, Status status, std::string_view reason,
                          std::string_view message) {
  write(type, status, reason.empty() ? type : reason, message, now_);
  if (std::ranges::contains(dependencies_, type)) derive_ready(now_);
}

void ConditionEditor::remove(std::string_view type) {
  std::erase_if(conditions_, [type](const Condition& each) { return each.type == type; });
}

void ConditionEditor::write(std::string_view type, Status status, std::string_view reason,
                            std::string_view message, Time since) {
  Condition updated{std::string(type),    status, std::string(reason),
                    std::string(message), since,  generation_};
  const auto found = std::ranges::find(conditions_, type, &Condition::type);
  if (found == conditions_.end()) {
    conditions_.push_back(std::move(updated));
    return;
  }
  if (found->status == status) updated.changed_at = found->changed_at;
  // Ready passes through Unknown while its dependencies are stamped, which is no transition.
  const Condition* const stored = find_condition(stored_, type);
  if (stored != nullptr && stored->status == status) updated.changed_at = stored->changed_at;
  *found = std::move(updated);
}

void ConditionEditor::derive_ready(Time since) {
  std::vector<std::string> offenders;
  bool failed = false;
  for (const std::string_view type : dependencies_) {
    const Condition* const condition = find_condition(conditions_, type);
    const bool current = condition != nullptr && condition->observed_generation == generation_;
    const Status status = current ? condition->status : Status::unknown;
    if (status != Status::yes) offenders.push_back(fmt::format("{}={}", type, name_of(status)));
    failed |= status == Status::no;
  }
  if (offenders.empty()) {
    write(ready_condition, Status::yes, ready_condition, "", since);
    return;
  }
  write(ready_condition, failed ? Status::no : Status::unknown,
        failed ? "UnhealthyDependents" : "ReconcilingDependents",
        fmt::to_string(fmt::join(offenders, ", ")), since);
}

Conditions read_conditions(Field field) { return field.each(read_condition); }

json::Array to_json(const Conditions& conditions) {
  json::Array array;
  for (const Condition& condition : conditions) {
    array.push_back(
        json::Object{{"type", condition.type},
                     {"status", name_of(condition.status)},
                     {"reason", condition.reason.empty() ? condition.type : condition.reason},
                     {"message", condition.message},
                     {"lastTransitionTime", format_time(condition.changed_at)},
                     {"observedGeneration", condition.observed_generation}});
  }
  return array;
}

}  // namespace tenon::api
