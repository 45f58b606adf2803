#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::control {

// `first`, twice that, and so on: the bounds of a histogram.
template <std::size_t count>
constexpr std::array<double, count> doubling(double first) {
  std::array<double, count> bounds{first};
  for (std::size_t i = 1; i < count; ++i) bounds[i] = 2 * bounds[i - 1];
  return bounds;
}

// `ephemeral-storage` as `ephemeral_storage`, and `KernelReady` as `kernel_ready`.
[[nodiscard]] std::string snake_case(std::string_view name);

// The label `resource_type`.
[[nodiscard]] std::string resource_type(std::string_view name);

// CPU in cores, and the rest in whole units.
[[nodiscard]] double in_metric_units(std::string_view resource, std::int64_t amount);

}  // namespace tenon::control
