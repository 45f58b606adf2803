#include <string>

#include <gtest/gtest.h>

#include "runtime/log.hpp"
#include "runtime/random.hpp"
#include "tests/fuzz/targets.hpp"

namespace tenon::fuzz {
namespace {

// Keeps the targets and their seeds working between runs of the real fuzzer.
TEST(Fuzz, EachParserTakesItsSeedsAndSurvivesTheirDamage) {
  log::configure(log::Level::error, {}, "").value();
  Random random(1);
  for (const Target& target : targets()) {
    for (const std::string_view seed : target.seeds) {
      EXPECT_TRUE(target.run(seed)) << target.name << ": " << seed;
      for (int round = 0; round < 200; ++round) {
        std::string damaged(seed);
        damaged[random.below(seed.size())] = seed[random.below(seed.size())];
        damaged.erase(random.below(seed.size()), random.below(8));
        EXPECT_NO_THROW(target.run(damaged)) << target.name << ": " << damaged;
      }
    }
  }
}

}  // namespace
}  // namespace tenon::fuzz
