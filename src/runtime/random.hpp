#pragma once

#include <cstdint>
#include <string>

#include "base/time.hpp"

namespace tenon {

// The only source of chance, so that a seed replays a run. Not for secrets.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}
  [[nodiscard]] static Random from_system();

  std::uint64_t next();
  // From 0 up to, but not including, `bound`.
  std::uint64_t below(std::uint64_t bound) { return next() % bound; }
  // Between half of `duration` and all of it.
  Duration jitter(Duration duration);
  // Lower-case letters and digits that are valid in any Kubernetes name.
  std::string suffix(std::size_t length);

 private:
  std::uint64_t state_;
};

}  // namespace tenon
