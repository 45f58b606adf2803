#include "api/price_list.hpp"

#include <gtest/gtest.h>

namespace tenon::api {
namespace {

std::string as_utf16(std::string_view ascii) {
  std::string bytes = "\xFF\xFE";
  for (const char c : ascii) bytes += {c, '\0'};
  return bytes;
}

TEST(PriceList, ReadsTheSamePricesHoweverTheyWereSaved) {
  const PriceList want{.types = {{"m5.large", {96'000, 35'000}}, {"m5.24xlarge", {4'608'000}}},
                       .has_spot_column = true};
  const struct {
    const char* name;
    std::string text;
  } cases[] = {
      {"plain", "instance_type,on_demand,spot\nm5.large,0.096,0.035\nm5.24xlarge,4.608,\n"},
      {"a BOM, CRLF and no last line end",
       "\xEF\xBB\xBFinstance_type,on_demand,spot\r\nm5.large,0.096,0.035\r\nm5.24xlarge,4.608"},
      {"Excel's Unicode text",
       as_utf16("instance_type\ton_demand\tspot\r\nm5.large\t0.096\t0.035\r\nm5.24xlarge\t4.608")},
      {"semicolons and decimal commas",
       "sep=;\ninstance_type;on_demand;spot\nm5.large;0,096;0,035\nm5.24xlarge;4,608;\n"},
      {"quoted decimal commas",
       "instance_type,on_demand,spot\nm5.large,\"0,096\",\"0,035\"\nm5.24xlarge,\"4,608\",\n"},
      {"a title, blank rows, a comment and a footnote",
       "\"Prices, "
       "\"\"July\"\"\n2026\",,\n,,\ninstance_type,on_demand,spot,,\n\nm5.large,.096,.035\n"
       "# big, rare\nm5.24xlarge,4.608,N/A\n,,\nSource: AWS\n"},
      {"other headings in another order",
       "Spot Price,Note,Instance Type,On-Demand ($/hr)\n$0.035,\"a, b\", M5.Large ,9.6E-02\n"
       "-,,m5.24xlarge,4.608\u00A0USD\n"},
      {"a row of units",
       "instance_type,on_demand,spot\n,USD/h,USD/h\nm5.large,0.096,0.035\nm5.24xlarge,4.608"},
      {"two files joined",
       "instance_type,on_demand,spot\nm5.large,0.096,0.035\n"
       "instance_type,on_demand,spot\nm5.large,0.096,0.035\nm5.24xlarge,4.608\n"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    const auto list = parse_price_list(c.text);
    ASSERT_TRUE(list) << list.error().message;
    EXPECT_EQ(*list, want);
  }
}

TEST(PriceList, SaysNothingOfSpotWithoutTheColumn) {
  EXPECT_EQ(parse_price_list("instance_type,on_demand\nm5.large,0.096\n"),
            (PriceList{.types = {{"m5.large", {96'000}}}}));
}

TEST(PriceList, NamesTheLineAndTheCause) {
  const std::string two = "instance_type,on_demand\n";
  const struct {
    std::string text;
    const char* want;
  } cases[] = {
      {"m5.large,0.096\n", "no header row"},
      {two, "there are no prices"},
      {"instance_type,on_demand,On Demand\n", "line 1: columns \"on_demand\" and \"On Demand\""},
      {two + "m5.large,0,096\n", "line 2: there are 3 values under 2 headings"},
      {"instance_type,on_demand,spot\nm5.24xlarge,4,608\n", "line 2: spot: 608 is above"},
      {two + "m5.large,0.096\n\nm5.24xlarge,\"4,608\"\n", "line 4: on_demand: the comma in"},
      {two + "m5.large\n", "line 2: on_demand: \"\" is not a price"},
      {two + "m5.large,-1\n", "line 2: on_demand: \"-1\" is not a price"},
      {two + "m5.large,1e30\n", "line 2: on_demand: \"1e30\" is not a price"},
      {two + "m5.large,0.09 €\n", "line 2: on_demand: \"0.09 €\" is not a price"},
      {two + "m5.large 0.096\n", "line 2: instance_type: \"m5.large 0.096\" is not a name"},
      {two + "m5.large,0.096\nm5.large,0.1\n", "line 3: m5.large is listed above at another"},
      {"PK\x03\x04", "this is an archive or a workbook"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    const auto list = parse_price_list(c.text);
    ASSERT_FALSE(list);
    EXPECT_TRUE(list.error().message.starts_with(c.want)) << list.error().message;
  }
}

}  // namespace
}  // namespace tenon::api
