#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace tenon::fuzz {

// One parser. `run` must take any bytes without a crash, and throws if a property does not hold.
struct Target {
  std::string_view name;
  bool (*run)(std::string_view input);  // Whether the parser accepted it.
  std::vector<std::string_view> seeds;  // Each is accepted.
};

[[nodiscard]] std::span<const Target> targets();

}  // namespace tenon::fuzz
