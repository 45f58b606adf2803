#include "engine/packing/cover.hpp"

#include <algorithm>

#include <interfaces/highs_c_api.h>

namespace tenon::engine::packing {
namespace {

constexpr HighsInt dual_simplex = 1;
constexpr HighsInt primal_simplex = 4;
constexpr HighsInt max_pivots = 100'000;

}  // namespace

Cover::Cover(std::span<const double> demands) : highs_(Highs_create()), duals_(demands.size()) {
  Highs_setBoolOptionValue(highs_, "output_flag", 0);
  Highs_setIntOptionValue(highs_, "threads", 1);
  Highs_setStringOptionValue(highs_, "parallel", "off");
  Highs_setStringOptionValue(highs_, "solver", "simplex");
  Highs_setStringOptionValue(highs_, "presolve", "off");
  Highs_setIntOptionValue(highs_, "simplex_scale_strategy", 0);
  Highs_setIntOptionValue(highs_, "simplex_iteration_limit", max_pivots);
  const std::vector<double> endless(demands.size(), Highs_getInfinity(highs_));
  Highs_addRows(highs_, static_cast<HighsInt>(demands.size()), demands.data(), endless.data(), 0,
                nullptr, nullptr, nullptr);
}

Cover::~Cover() { Highs_destroy(highs_); }

void Cover::add_column(double cost, std::span<const Entry> entries) {
  new_costs_.push_back(cost);
  new_starts_.push_back(static_cast<int>(new_rows_.size()));
  for (const Entry& entry : entries) {
    new_rows_.push_back(entry.row);
    new_amounts_.push_back(entry.amount);
  }
}

void Cover::set_demands(std::span<const double> demands) {
  const std::vector<double> endless(demands.size(), Highs_getInfinity(highs_));
  Highs_changeRowsBoundsByRange(highs_, 0, static_cast<HighsInt>(demands.size()) - 1,
                                demands.data(), endless.data());
}

void Cover::flush() {
  if (new_costs_.empty()) return;
  const std::vector<double> zero(new_costs_.size());
  const std::vector<double> endless(new_costs_.size(), Highs_getInfinity(highs_));
  Highs_addCols(highs_, static_cast<HighsInt>(new_costs_.size()), new_costs_.data(), zero.data(),
                endless.data(), static_cast<HighsInt>(new_rows_.size()), new_starts_.data(),
                new_rows_.data(), new_amounts_.data());
  new_costs_.clear();
  new_starts_.clear();
  new_rows_.clear();
  new_amounts_.clear();
}

bool Cover::solve() {
  // New columns leave the last solution feasible, and new demands leave its duals so.
  const bool has_grown = !amounts_.empty() && !new_costs_.empty();
  Highs_setIntOptionValue(highs_, "simplex_strategy", has_grown ? primal_simplex : dual_simplex);
  flush();
  Highs_run(highs_);
  pivots_ = Highs_getSimplexIterationCount(highs_);
  if (Highs_getModelStatus(highs_) != kHighsModelStatusOptimal) return false;

  cost_ = Highs_getObjectiveValue(highs_);
  amounts_.resize(Highs_getNumCol(highs_));
  Highs_getSolution(highs_, amounts_.data(), nullptr, nullptr, duals_.data());
  for (double& dual : duals_) dual = std::max(0.0, dual);
  return true;
}

}  // namespace tenon::engine::packing
