#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/metadata.hpp"

namespace tenon::api {

enum class Status { unknown, yes, no };

// `Unknown`, `True` or `False`.
[[nodiscard]] std::string_view name_of(Status status);

inline constexpr std::string_view ready_condition = "Ready";

struct Condition {
  std::string type;
  Status status = Status::unknown;
  std::string reason;
  std::string message;
  Time changed_at;  // Moves only when `status` does.
  std::int64_t observed_generation = 0;

  bool operator==(const Condition&) const = default;
};

using Conditions = std::vector<Condition>;

[[nodiscard]] const Condition* find_condition(const Conditions& conditions, std::string_view type);
[[nodiscard]] bool is_true(const Conditions& conditions, std::string_view type);
// Whether Ready is True for the object's current generation.
[[nodiscard]] bool is_ready(const Metadata& meta, const Conditions& conditions);

// Changes a copy of an object's conditions, and derives Ready from its `dependencies`, if any.
class ConditionEditor {
 public:
  // Missing dependencies start as Unknown since the object's creation; time-outs count from there.
  ConditionEditor(const Metadata& meta, Conditions current,
                  std::span<const std::string_view> dependencies, Time now);

  // An empty reason stands for the type itself.
  void set(std::string_view type, Status status, std::string_view reason = {},
           std::string_view message = {});
  void remove(std::string_view type);
  [[nodiscard]] const Conditions& conditions() const { return conditions_; }

 private:
  void write(std::string_view type, Status status, std::string_view reason,
             std::string_view message, Time since);
  void derive_ready(Time since);

  Conditions stored_;
  Conditions conditions_;
  std::vector<std::string_view> dependencies_;
  std::int64_t generation_;
  Time now_;
};

[[nodiscard]] Conditions read_conditions(Field field);
[[nodiscard]] json::Array to_json(const Conditions& conditions);

}  // namespace tenon::api
