#pragma once

#include <functional>
#include <map>

#include "aws/context.hpp"
#include "aws/region_types.hpp"

namespace tenon::aws {

// The region's instance types, where they are offered and what they cost, kept current. A refresh
// that fails or comes back empty changes nothing.
class Inventory {
 public:
  Inventory(Context& context, std::function<void()> changed);

  void start();
  // Why there is nothing to plan with yet, if that is so.
  [[nodiscard]] std::optional<Error> problem() const { return problem_; }
  // Waits a while for the first load to end, one way or the other.
  Task<> first_load();
  [[nodiscard]] const RegionTypes& types() const { return types_; }

 private:
  using Quotes = std::map<std::string, api::PriceMicros, std::less<>>;

  Task<Result<>> refresh_types();
  Task<Result<RegionTypes>> load_types();
  Task<Result<>> refresh_on_demand();
  Task<Result<Quotes>> load_on_demand(bool metal);
  Task<Result<>> refresh_spot();
  void publish();

  Context& context_;
  std::function<void()> changed_;
  RegionTypes types_;
  Quotes built_in_;
  bool built_in_estimated_ = false;
  Quotes on_demand_;
  std::map<std::string, decltype(RegionType::spot), std::less<>> spot_;
  // The first plan waits for prices, so as not to buy by estimates what is about to be quoted.
  bool awaiting_on_demand_ = true;
  bool awaiting_spot_ = true;
  Loop::Timer patience_;
  Loop::Timer trim_;
  std::optional<Error> problem_;
  Signal settled_;
  Scope scope_;
};

}  // namespace tenon::aws
