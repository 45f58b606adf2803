#include "runtime/random.hpp"

#include <random>

namespace tenon {

Random Random::from_system() {
  std::random_device device;
  return Random(std::uint64_t{device()} << 32 | device());
}

// SplitMix64. Unlike the standard distributions, it gives the same numbers on every platform.
std::uint64_t Random::next() {
  std::uint64_t mixed = state_ += 0x9E3779B97F4A7C15U;
  mixed = (mixed ^ mixed >> 30) * 0xBF58476D1CE4E5B9U;
  mixed = (mixed ^ mixed >> 27) * 0x94D049BB133111EBU;
  return mixed ^ mixed >> 31;
}

Duration Random::jitter(Duration duration) {
  const Duration half = std::max<Duration>(duration / 2, 0s);
  return half + Duration(below(half.count() + 1));
}

std::string Random::suffix(std::size_t length) {
  // No vowels, so that no words turn up in names.
  constexpr std::string_view letters = "bcdfghjklmnpqrstvwxz2456789";
  std::string text(length, ' ');
  for (char& letter : text) letter = letters[below(letters.size())];
  return text;
}

}  // namespace tenon
