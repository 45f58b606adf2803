#include <random>

#include <gtest/gtest.h>

#include "api/requirements.hpp"
#include "api/resources.hpp"

namespace tenon::api {
namespace {

TEST(Quantity, IsReadAsKubernetesReadsIt) {
  const struct {
    const char* resource;
    const char* text;
    std::optional<std::int64_t> want;
  } cases[] = {
      {"cpu", "0.5", 500},
      {"cpu", "500m", 500},
      {"cpu", "1e1", 10'000},
      {"cpu", "100u", 1},
      {"memory", "1.5Gi", 3 << 29},
      {"memory", "1G", 1'000'000'000},
      {"memory", "100m", 1},
      {"memory", "1E", 1'000'000'000'000'000'000},
      {"memory", "9Ei", max_amount},
      {"memory", "1e999999999999", max_amount},
      {"memory", "1.00000000000000000000000001", 2},
      {"memory", "1GB", {}},
      {"memory", "1gi", {}},
      {"cpu", "", {}},
      {"cpu", ".", {}},
      {"cpu", "1.2.3", {}},
      {"cpu", "1,5", {}},
  };
  for (const auto& c : cases) EXPECT_EQ(parse_amount(c.resource, c.text), c.want) << c.text;
}

TEST(Quantity, IsWrittenExactlyAndShortly) {
  EXPECT_EQ(describe({{"cpu", 1930},
                      {"memory", std::int64_t{6903} << 20},
                      {"pods", 1024},
                      {"ephemeral-storage", 75'000'000'000}}),
            "cpu=1930m, ephemeral-storage=75G, memory=6903Mi, pods=1024");
  std::mt19937_64 random(1);
  for (int i = 0; i < 2000; ++i) {
    const auto amount = static_cast<std::int64_t>(random() % 5000 << random() % 40);
    for (const char* name : {"cpu", "memory"})
      ASSERT_EQ(parse_amount(name, format_amount(name, amount)), amount);
  }
}

// Every pair and triple of these, against what the expressions say one by one.
TEST(Requirements, AllowExactlyWhatAllTheirExpressionsAllow) {
  const std::vector<Expression> all{
      {"k", Operator::in, {"1", "3", "x"}}, {"k", Operator::in, {"2"}},
      {"k", Operator::not_in, {"3", "x"}},  {"k", Operator::not_in, {"2"}},
      {"k", Operator::exists, {}},          {"k", Operator::does_not_exist, {}},
      {"k", Operator::gt, {"1"}},           {"k", Operator::gte, {"3"}},
      {"k", Operator::lt, {"3"}},           {"k", Operator::lte, {"3"}}};
  const std::vector<std::optional<std::string_view>> values{std::nullopt, "0", "1", "2",
                                                            "3",          "4", "x", "y"};

  for (std::size_t i = 0; i < 1000; ++i) {
    const std::vector<Expression> chosen{all[i % 10], all[i / 10 % 10], all[i / 100]};
    SCOPED_TRACE(describe(chosen[0]) + "; " + describe(chosen[1]) + "; " + describe(chosen[2]));
    const Requirements together(chosen);
    bool any = false;
    for (const auto value : values) {
      const bool want =
          std::ranges::all_of(chosen, [&](const Expression& each) { return each.allows(value); });
      ASSERT_EQ(together.allows("k", value), want) << value.value_or("absent");
      any |= want;
    }
    ASSERT_EQ(together.satisfiable(), any);
    if (!any) continue;
    const Requirements written_and_read(together.expressions());
    for (const auto value : values)
      ASSERT_EQ(written_and_read.allows("k", value), together.allows("k", value));
  }
}

}  // namespace
}  // namespace tenon::api
