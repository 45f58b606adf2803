#include "base/text.hpp"

#include <gtest/gtest.h>

#include "base/field.hpp"
#include "base/flags.hpp"
#include "base/time.hpp"

namespace tenon {
namespace {

TEST(Duration, ReadsEverySpellingAndWritesTheShortest) {
  const struct {
    const char* text;
    const char* want;
  } cases[] = {{"720h0m0s", "720h"}, {"90m", "1h30m"}, {"1.5h", "1h30m"}, {".5s", "500ms"},
               {"0", "0s"},          {"-1µs", "-1us"}, {"", nullptr},     {"5", nullptr},
               {"1d", nullptr},      {"h", nullptr},   {"1h ", nullptr},  {"3000000h", nullptr}};
  for (const auto& c : cases) {
    SCOPED_TRACE(c.text);
    EXPECT_EQ(parse_duration(c.text).transform(format_duration),
              c.want == nullptr ? std::nullopt : std::optional<std::string>(c.want));
  }
}

TEST(Time, ReadsRfc3339) {
  const auto again = [](std::string_view text) {
    return parse_time(text)
        .transform([](Time time) { return format_time(time, 3); })
        .value_or("no");
  };
  EXPECT_EQ(again("2024-02-29T23:59:59.25Z"), "2024-02-29T23:59:59.250Z");
  EXPECT_EQ(again("2026-01-01T00:30:00+01:00"), "2025-12-31T23:30:00.000Z");
  EXPECT_EQ(again("0001-01-01T00:00:00Z"), "1700-01-01T00:00:00.000Z");
  EXPECT_EQ(again("2026-02-30T00:00:00Z"), "no");
  EXPECT_EQ(again("2026-01-01T00:00:00"), "no");
  EXPECT_EQ(format_time(later(*parse_time("2026-01-01T00:00:00Z"), 2500000h)),
            "2251-01-01T00:00:00Z");
}

TEST(Text, Base64MatchesRfc4648) {
  for (const auto& [bytes, text] :
       {std::pair{"", ""}, {"f", "Zg=="}, {"fo", "Zm8="}, {"foobar", "Zm9vYmFy"}}) {
    EXPECT_EQ(base64_encode(bytes), text);
    EXPECT_EQ(base64_decode(text), bytes);
  }
  EXPECT_EQ(base64_decode("Zm9v\r\nYg"), "foob");
  EXPECT_EQ(base64_decode("Zg==Zg=="), std::nullopt);
  EXPECT_EQ(base64_decode("Z"), std::nullopt);
}

TEST(Text, ShorteningNeverSplitsACharacter) {
  EXPECT_EQ(shorten("ééééé", 8), "éé...");
  EXPECT_EQ(shorten("short", 8), "short");
}

TEST(Field, AnErrorNamesThePathAndWhatWasExpected) {
  const auto error_of = [](const std::function<void(Field)>& read) {
    return read_json(R"({"spec": {"ports": [1, {"name": 80}], "gone": null}})", read)
        .error_or(Error{})
        .message;
  };
  EXPECT_EQ(error_of([](Field root) { (void)root["spec"]["ports"].items()[1]["name"].view(); }),
            "spec.ports[1].name: expected text, found 80; put it in quotes");
  EXPECT_EQ(error_of([](Field root) { (void)root["spec"]["ports"]["x"]; }),
            "spec.ports: expected a map, found a list");
  EXPECT_EQ(error_of([](Field root) { (void)root["spec"]["template"]["spec"].required(); }),
            "spec.template: this field is required");
  EXPECT_EQ(error_of([](Field root) { EXPECT_EQ(root["spec"]["gone"]["deeper"].integer(7), 7); }),
            "");
}

TEST(Flags, FlagsWinOverVariablesAndVariablesOverDefaults) {
  const struct {
    std::vector<std::string> arguments;
    const char* variable;
    std::optional<Duration> want;
  } cases[] = {
      {{}, "", 1s},
      {{}, "2s", 2s},
      {{"--some-wait", "3s"}, "2s", 3s},
      {{"-some-wait=4s"}, "", 4s},
      {{}, "soon", 1s},
      {{"--some-wait=soon"}, "", std::nullopt},
      {{"--unknown"}, "", std::nullopt},
  };
  for (const auto& c : cases) {
    setenv("SOME_WAIT", c.variable, 1);
    Duration wait = 1s;
    Flags flags("test", "", /*from_environment=*/true);
    flags.add("--some-wait", wait, "");
    EXPECT_EQ(flags.parse(c.arguments) ? std::nullopt : std::optional(wait), c.want);
  }
}

TEST(Flags, ABooleanIsBareOrSpelledOut) {
  for (const auto& [argument, want] :
       {std::pair{"--on", true}, {"--on=true", true}, {"-on=false", false}}) {
    bool on = !want;
    Flags flags("test", "", /*from_environment=*/true);
    flags.add("--on", on, "");
    EXPECT_EQ(flags.parse(std::vector<std::string>{argument}), std::nullopt);
    EXPECT_EQ(on, want) << argument;
  }
}

}  // namespace
}  // namespace tenon
