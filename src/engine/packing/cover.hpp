#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace tenon::engine::packing {

// A linear program on HiGHS: the cheapest non-negative mix of columns that reaches every row's
// demand. It runs silently on the calling thread, and each solve starts from the last one's basis.
class Cover {
 public:
  struct Entry {
    int row = 0;
    double amount = 0;
  };

  explicit Cover(std::span<const double> demands);
  Cover(const Cover&) = delete;
  Cover& operator=(const Cover&) = delete;
  ~Cover();

  void add_column(double cost, std::span<const Entry> entries);
  void set_demands(std::span<const double> demands);
  // False if there is no optimum.
  [[nodiscard]] bool solve();

  [[nodiscard]] double cost() const { return cost_; }
  [[nodiscard]] const std::vector<double>& amounts() const { return amounts_; }  // By column.
  [[nodiscard]] const std::vector<double>& duals() const { return duals_; }      // By row.
  [[nodiscard]] std::int64_t pivots() const { return pivots_; }  // In the last solve.

 private:
  void flush();

  void* highs_;
  // Columns that HiGHS has not seen yet. It takes many at once much faster than one by one.
  std::vector<double> new_costs_;
  std::vector<int> new_starts_;
  std::vector<int> new_rows_;
  std::vector<double> new_amounts_;

  double cost_ = 0;
  std::vector<double> amounts_;
  std::vector<double> duals_;
  std::int64_t pivots_ = 0;
};

}  // namespace tenon::engine::packing
