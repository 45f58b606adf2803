#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sandbox/aws/simulator.hpp"
#include "tests/support/model_cluster.hpp"

namespace tenon::simulation {

// In the class's user data. Nothing that the controller writes to Kubernetes may hold it.
inline constexpr std::string_view canary = "canary-join-token";

// The cluster and the AWS account of one run, and the dice that decide all that happens in it.
class Stage : public testing::ModelCluster {
 public:
  Stage(std::uint64_t seed, bool verbose);

  [[nodiscard]] int below(int count) { return static_cast<int>(random.below(count)); }
  [[nodiscard]] bool percent(int chance) { return below(100) < chance; }
  [[nodiscard]] Duration up_to(Duration longest) { return 1ms * random.below(longest / 1ms + 1); }
  template <class Range>
  [[nodiscard]] auto one_of(const Range& all) {
    return *std::next(std::begin(all), static_cast<int>(random.below(std::size(all))));
  }

  // Adds to the story of the run, which a replay prints.
  void tell(std::string_view what);
  // Records a broken guarantee.
  void blame(std::string_view what);

  [[nodiscard]] sandbox::Account& account() { return aws.account(); }

  Random random;
  sandbox::Simulator aws;
  std::vector<std::string> violations;
  std::size_t digest = 0;  // Of the story so far.

 private:
  bool verbose_;
};

}  // namespace tenon::simulation
