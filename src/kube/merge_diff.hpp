#pragma once

#include "base/json.hpp"

namespace tenon::kube {

// The JSON merge patch that turns `stored` into `wanted`. It is empty if they are equal.
[[nodiscard]] inline json::Object merge_diff(const json::Object& stored,
                                             const json::Object& wanted) {
  json::Object patch;
  for (const auto& [key, value] : stored) {
    if (!wanted.contains(key)) patch[key] = nullptr;
  }
  for (const auto& [key, value] : wanted) {
    const json::Value* const old = stored.if_contains(key);
    if (old != nullptr && *old == value) continue;
    const bool nested = old != nullptr && old->is_object() && value.is_object();
    patch[key] = nested ? json::Value(merge_diff(old->get_object(), value.get_object())) : value;
  }
  return patch;
}

}  // namespace tenon::kube
