#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tenon::simulation {

struct Outcome {
  std::vector<std::string> violations;
  std::size_t digest = 0;  // Of all that happened, and when.
  std::size_t instances = 0;
  int evictions = 0;
};

// Real controllers, a stormy half hour, and then a calm. `verbose` tells the story on stderr.
[[nodiscard]] Outcome run(std::uint64_t seed, bool verbose);

}  // namespace tenon::simulation
