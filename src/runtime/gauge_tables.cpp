#include "runtime/gauge_tables.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/format.h>

namespace tenon {

GaugeTableReader::GaugeTableReader(std::vector<GaugeTable> tables) : tables_(std::move(tables)) {
  std::ranges::stable_sort(tables_, {}, [](const GaugeTable& each) { return each.gauge.name; });
}

std::string GaugeTableReader::next() {
  constexpr std::size_t piece_bytes = 64 << 10;
  std::string text;
  const GaugeTable::Set set = [&](const LabelText& labels, double value) {
    const Metric& gauge = tables_[table_].gauge;
    const auto out = std::back_inserter(text);
    if (std::exchange(described_, gauge.name) != gauge.name) {
      fmt::format_to(out, "# HELP {0} {1}\n# TYPE {0} gauge\n", gauge.name, gauge.help);
    }
    fmt::format_to(out, "{}{{{}}} {}\n", gauge.name, labels.text(), value);
  };
  while (table_ < tables_.size() && text.size() < piece_bytes) {
    if (row_ < tables_[table_].rows) {
      tables_[table_].write_row(row_++, set);
    } else {
      ++table_;
      row_ = 0;
    }
  }
  return text;
}

}  // namespace tenon
