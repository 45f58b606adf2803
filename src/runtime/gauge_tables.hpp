#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "runtime/metrics.hpp"

namespace tenon {

// A gauge of which every pod or node has some series. Tables may share a gauge.
struct GaugeTable {
  using Set = std::function<void(const LabelText&, double value)>;

  Metric gauge;
  std::size_t rows = 0;
  // It runs a while after the table was made, so it must own the objects that it shows.
  std::function<void(std::size_t row, const Set&)> write_row;
};

// Turns tables into Prometheus text a piece at a time. A large cluster's scrape is bigger than all
// else that the controller holds, and to write it at once would hold up the loop.
class GaugeTableReader {
 public:
  explicit GaugeTableReader(std::vector<GaugeTable> tables);

  // Whole lines, about 64 KiB of them. Empty at the end.
  [[nodiscard]] std::string next();

 private:
  std::vector<GaugeTable> tables_;
  std::size_t table_ = 0;
  std::size_t row_ = 0;
  std::string_view described_;
};

}  // namespace tenon
