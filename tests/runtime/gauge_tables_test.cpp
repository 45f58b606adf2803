#include "runtime/gauge_tables.hpp"

#include <algorithm>

#include <gtest/gtest.h>

namespace tenon {
namespace {

TEST(GaugeTables, AHugeTableComesInSmallPiecesOfWholeLines) {
  GaugeTableReader reader(
      {{{"big", "Help."}, 150'000, [](std::size_t row, const GaugeTable::Set& set) {
          set(LabelText().add("name", std::to_string(row)), 1);
        }}});
  std::ptrdiff_t lines = 0;
  for (std::string piece = reader.next(); !piece.empty(); piece = reader.next()) {
    EXPECT_LT(piece.size(), 70'000);
    EXPECT_TRUE(piece.ends_with('\n'));
    lines += std::ranges::count(piece, '\n');
  }
  EXPECT_EQ(lines, 150'002);
}

TEST(GaugeTables, TablesThatShareAGaugeAreOneFamilyAndLabelsStayText) {
  const auto table = [](std::string_view name, std::string_view value, std::size_t rows = 1) {
    return GaugeTable{{name, "Help."}, rows, [value](std::size_t, const GaugeTable::Set& set) {
                        set(LabelText().add("key", value), 2);
                      }};
  };
  GaugeTableReader reader({table("a", "x"), table("b", "y", 0), table("a", "\"}\n\\")});
  EXPECT_EQ(reader.next(), R"(# HELP a Help.
# TYPE a gauge
a{key="x"} 2
a{key="\"}\n\\"} 2
)");
}

}  // namespace
}  // namespace tenon
