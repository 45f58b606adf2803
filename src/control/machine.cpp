#include "control/machine.hpp"

#include <algorithm>

#include "api/keys.hpp"

namespace tenon::control {
namespace {

bool allows_labels(const api::Requirements& requirements, const api::Labels& labels) {
  return std::ranges::all_of(
      labels, [&](const auto& label) { return requirements.allows(label.first, label.second); });
}

// A device plug-in reports its devices late, so until then the claim's figure stands.
api::Resources fill_in(api::Resources reported, const api::Resources& expected) {
  for (const auto& [name, amount] : expected) {
    if (reported.get(name) == 0) reported.set(name, amount);
  }
  return reported;
}

}  // namespace

Forecast forecast_launch(const api::NodeClaim& claim, const api::Catalog* catalog) {
  const api::Requirements requirements(claim.spec.requirements);
  Forecast forecast{.allocatable = claim.spec.requests, .largest_capacity = claim.spec.requests};
  const auto rank = [](const api::Offering& offering) {
    return std::tuple(!offering.available, offering.market->capacity_type, offering.price_micros);
  };
  const api::InstanceType* best_type = nullptr;
  const api::Offering* best = nullptr;
  for (const api::InstanceType& type :
       catalog == nullptr ? std::span<const api::InstanceType>() : catalog->types) {
    if (!requirements.allows(api::label::instance_type, type.name) ||
        !claim.spec.requests.fits_in(type.allocatable) ||
        !allows_labels(requirements, *type.labels)) {
      continue;
    }
    for (const api::Offering& offering : type.offerings) {
      if (!allows_labels(requirements, offering.market->labels)) continue;
      forecast.largest_capacity.raise_to(type.capacity);
      if (best != nullptr && rank(offering) >= rank(*best)) continue;
      best = &offering;
      best_type = &type;
    }
  }

  for (const api::Requirement& each : requirements) {
    if (each.finite() && !each.values().empty())
      api::put(forecast.labels, each.key(), each.values().front());
  }
  if (best != nullptr) {
    api::overlay(forecast.labels, *best_type->labels);
    api::overlay(forecast.labels, best->market->labels);
    forecast.allocatable = best_type->allocatable;
    forecast.price_micros = best->price_micros;
  }
  api::overlay(forecast.labels, claim.meta.labels);
  return forecast;
}

const api::Taint& steering_taint() {
  static const api::Taint taint{.key = "tenon.sh/steering",
                                .effect = api::Effect::prefer_no_schedule};
  return taint;
}

kube::Patch taint_patch(const api::Node& node, const api::Taint& taint, bool present) {
  std::vector<api::Taint> taints = node.taints;
  std::erase_if(taints, [&](const api::Taint& each) { return each.key == taint.key; });
  if (present) taints.push_back(taint);
  return {.body = {{"spec", json::Object{{"taints", api::to_json(taints)}}}},
          .if_version = node.meta.resource_version};
}

const std::string& Machine::name() const { return claim ? claim->meta.name : node->meta.name; }

std::string_view Machine::pool_name() const {
  return claim ? claim->pool_name() : api::value_of(node->meta.labels, api::label::node_pool);
}

bool Machine::initialized() const { return node && (!claim || node->initialized()); }

bool Machine::deleting() const {
  return held || (node && node->meta.deleting()) ||
         (claim && (claim->meta.deleting() || claim->is(api::condition::instance_terminating)));
}

std::shared_ptr<const api::Labels> Machine::labels() const {
  if (node && (!claim || node->registered())) return {node, &node->meta.labels};
  if (forecast) return {forecast, &forecast->labels};
  return {claim, &claim->meta.labels};
}

std::vector<api::Taint> Machine::taints() const {
  if (!initialized() && (!node || !node->registered())) return claim->spec.taints;
  std::vector<api::Taint> lasting = node->taints;
  std::erase(lasting, steering_taint());
  if (initialized()) return lasting;
  std::erase_if(lasting, [this](const api::Taint& taint) {
    return is_ephemeral(taint) || has_taint(claim->spec.startup_taints, taint);
  });
  return lasting;
}

api::Resources Machine::capacity() const {
  if (initialized()) return node->capacity;
  if (forecast) return forecast->largest_capacity;
  return node ? fill_in(node->capacity, claim->capacity) : claim->capacity;
}

api::Resources Machine::allocatable() const {
  if (initialized()) return node->allocatable;
  if (forecast) return forecast->allocatable;
  return node ? fill_in(node->allocatable, claim->allocatable) : claim->allocatable;
}

}  // namespace tenon::control
