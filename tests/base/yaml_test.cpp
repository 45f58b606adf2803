#include "base/yaml.hpp"

#include <gtest/gtest.h>

namespace tenon {
namespace {

std::string as_json(std::string_view yaml) {
  const auto documents = parse_yaml(yaml);
  if (!documents) return documents.error().message;
  std::string all;
  for (const YamlDocument& document : *documents) all += document.json;
  return all;
}

TEST(Yaml, ReadsAsKubernetesDoes) {
  const std::pair<const char*, const char*> cases[] = {
      {"[yes, Off, 'no', ~, !!str 1, 0x10, 010, 1_000, 500m]",
       R"([true,false,"no",null,"1",16,8,1000,"500m"])"},
      {"---\n# nothing\n---\na: 1\n...\n---\n---\nb:\n", R"({"a":1}{"b":null})"},
      {"a: &x {k: 1, l: 2}\nb: {l: 3, <<: [*x, {k: 4, m: 5}]}\n'<<': *x",
       R"({"a":{"k":1,"l":2},"b":{"l":3,"k":1,"m":5},"<<":{"k":1,"l":2}})"},
      {"a: {k: 1, k: 2}", R"({"a":{"k":2}})"},
      {"80: |\n  1\n", R"({"80":"1\n"})"},
  };
  for (const auto& [yaml, want] : cases) EXPECT_EQ(as_json(yaml), want);
}

TEST(Yaml, NamesTheLineAndTheFix) {
  std::string bomb = "a0: &a0 [x]";
  for (int i = 1; i < 40; ++i) bomb += fmt::format(" \na{0}: &a{0} [*a{1}, *a{1}]", i, i - 1);
  const struct {
    std::string yaml;
    const char* line;
    const char* says;
  } cases[] = {
      {"a:\n\tb: 1\n", "line 2: ", "indent with spaces"},
      {"a: 1\nb: \"open\nc: 2", "line 3: ", "quoted scalar from line 2"},
      {"a: 1\nb: {{ .Values.b }}\n", "line 2: ", "render it first"},
      {"{{- if .Values.on }}\na: 1\n", "line 1: ", "render it first"},
      {"kind: A\nspec: {}\nkind: B\n", "line 3: ", "put `---` between"},
      {"a: &x 1\n---\nb: *x\n", "line 3: ", "*x has no &x"},
      {"a:\n\u00A0\u00A0b: 1\n", "line 2: ", "no-break spaces"},
      {"a:\u00A01\nb: 2\n", "line 1: ", "no-break spaces"},
      {"```yaml\na: 1\n```\n", "line 1: ", "Markdown fence"},
      {"a: &x [*x]\n", "line 1: ", "*x has no &x"},
      {"a: 1\nb: \x1b\n", "line 2: ", "control characters"},
      {std::string(1000, '['), "line 1: ", "nested over"},
      {bomb, "line ", "aliases expand"},
  };
  for (const auto& c : cases) {
    const std::string message = as_json(c.yaml);
    EXPECT_TRUE(message.starts_with(c.line) && message.contains(c.says)) << message;
  }
}

TEST(Yaml, FindsTheLineOfAFieldOrItsNearestAncestor) {
  const auto documents = parse_yaml("a: 1\n---\n---\nb: 1\nlist:\n  - x: 1\n  - y1: 1\n    x: 2\n");
  ASSERT_TRUE(documents);
  const auto& line_of = documents->back().line_of;
  EXPECT_EQ(line_of({}), 4);
  EXPECT_EQ(line_of({"list", 1UZ, "x"}), 8);
  EXPECT_EQ(line_of({"list", 1UZ, "missing"}), 7);
  EXPECT_EQ(line_of({"list", 2UZ}), 5);
}

}  // namespace
}  // namespace tenon
