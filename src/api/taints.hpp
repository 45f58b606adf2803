#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/field.hpp"

namespace tenon::api {

enum class Effect { no_schedule, prefer_no_schedule, no_execute };

[[nodiscard]] std::string_view name_of(Effect effect);

struct Taint {
  std::string key;
  std::string value;
  Effect effect = Effect::no_schedule;
  std::optional<Time> added_at;

  // A taint's identity is its key and effect.
  [[nodiscard]] bool same_as(const Taint& other) const {
    return key == other.key && effect == other.effect;
  }
  bool operator==(const Taint&) const = default;
};

struct Toleration {
  enum class Match { equal, exists, greater, less };

  std::string key;  // Empty matches every key.
  Match match = Match::equal;
  std::string value;
  std::optional<Effect> effect;  // Unset matches every effect.

  bool operator==(const Toleration&) const = default;
};

[[nodiscard]] bool tolerates(std::span<const Toleration> tolerations, const Taint& taint);
[[nodiscard]] bool has_taint(std::span<const Taint> taints, const Taint& wanted);

// Taints that every node wears while it starts and that go by themselves.
[[nodiscard]] bool is_ephemeral(const Taint& taint);
[[nodiscard]] const Taint& disrupted_taint();
[[nodiscard]] const Taint& unregistered_taint();

[[nodiscard]] Taint read_taint(Field field);
[[nodiscard]] Toleration read_toleration(Field field);
[[nodiscard]] json::Array to_json(std::span<const Taint> taints);
// `key=value:NoSchedule`, or `key:NoSchedule`, as kubectl and the kubelet spell it.
[[nodiscard]] std::string describe(const Taint& taint);

}  // namespace tenon::api
