#include "api/taints.hpp"

#include "api/choice.hpp"
#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::api {
namespace {

constexpr auto effect_names =
    std::to_array<std::string_view>({"NoSchedule", "PreferNoSchedule", "NoExecute"});
constexpr auto match_names = std::to_array<std::string_view>({"Equal", "Exists", "Gt", "Lt"});

bool covers(const Toleration& toleration, const Taint& taint) {
  using Match = Toleration::Match;
  if (toleration.effect && toleration.effect != taint.effect) return false;
  if (!toleration.key.empty() && toleration.key != taint.key) return false;
  if (toleration.match == Match::exists) return true;
  if (toleration.match == Match::equal) return toleration.value == taint.value;
  const auto value = parse_integer(taint.value);
  const auto bound = parse_integer(toleration.value);
  return value && bound && (toleration.match == Match::greater ? value > bound : value < bound);
}

}  // namespace

std::string_view name_of(Effect effect) { return effect_names[std::to_underlying(effect)]; }

bool tolerates(std::span<const Toleration> tolerations, const Taint& taint) {
  return std::ranges::any_of(tolerations,
                             [&](const Toleration& each) { return covers(each, taint); });
}

bool has_taint(std::span<const Taint> taints, const Taint& wanted) {
  return std::ranges::any_of(taints, [&](const Taint& each) { return each.same_as(wanted); });
}

bool is_ephemeral(const Taint& taint) {
  if (taint.key.starts_with("readiness.k8s.io/") || taint.same_as(unregistered_taint()))
    return true;
  if (taint.key == "node.kubernetes.io/not-ready")
    return taint.effect != Effect::prefer_no_schedule;
  return taint.effect == Effect::no_schedule &&
         (taint.key == "node.kubernetes.io/unreachable" ||
          taint.key == "node.cloudprovider.kubernetes.io/uninitialized");
}

const Taint& disrupted_taint() {
  static const Taint disrupted{.key = std::string(taint::disrupted), .effect = Effect::no_schedule};
  return disrupted;
}

const Taint& unregistered_taint() {
  static const Taint unregistered{.key = std::string(taint::unregistered),
                                  .effect = Effect::no_execute};
  return unregistered;
}

Taint read_taint(Field field) {
  return {.key = field["key"].required().string(),
          .value = field["value"].string(),
          .effect = read_choice<Effect>(field["effect"], effect_names),
          .added_at = field["timeAdded"].time()};
}

Toleration read_toleration(Field field) {
  Toleration toleration{.key = field["key"].string(), .value = field["value"].string()};
  if (!field["operator"].view().empty()) {
    toleration.match = read_choice<Toleration::Match>(field["operator"], match_names);
  }
  if (!field["effect"].view().empty()) {
    toleration.effect = read_choice<Effect>(field["effect"], effect_names);
  }
  return toleration;
}

json::Array to_json(std::span<const Taint> taints) {
  json::Array array;
  for (const Taint& taint : taints) {
    json::Object object{{"key", taint.key}, {"effect", name_of(taint.effect)}};
    if (!taint.value.empty()) object["value"] = taint.value;
    if (taint.added_at) object["timeAdded"] = format_time(*taint.added_at);
    array.push_back(std::move(object));
  }
  return array;
}

std::string describe(const Taint& taint) {
  return fmt::format("{}{}{}:{}", taint.key, taint.value.empty() ? "" : "=", taint.value,
                     name_of(taint.effect));
}

}  // namespace tenon::api
