#include "cli/manifests.hpp"

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <gtest/gtest.h>

#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

std::string titles(const Manifests& manifests) {
  std::string all;
  for (const Manifest& each : manifests.objects()) {
    all +=
        fmt::format("{}{} {} {}", all.empty() ? "" : ", ", each.api_version, each.kind, each.name);
  }
  return all;
}

TEST(Manifests, FindsTheSameObjectsInEveryForm) {
  const std::string a = R"({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}})";
  const std::string b =
      R"({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b", "x": "\"}"}})";
  const std::pair<const char*, std::string> cases[] = {
      {"YAML from Windows",
       "\uFEFF---\r\napiVersion: v1\r\nkind: Pod\r\nmetadata:\r\n  name: a\r\n---\r\n# "
       "empty\r\n---\r\n" +
           b},
      {"a List", R"({"kind": "List", "apiVersion": "v1", "items": [)" + a + ",null," + b + "]}"},
      {"a List in a List", "kind: List\nitems:\n- " + a + "\n- {kind: List, items: [" + b + "]}"},
      {"the API's own list",
       "{apiVersion: v1, kind: PodList, items: [{metadata: {name: a}}, {metadata: {name: b}}]}"},
      {"jq's stream", a + "\n" + b + "\n"},
      {"a bare array", "[" + a + ",\n\t" + b + "]"},
      {"JSON with a last comma", "[" + a + "," + b + ",]"},
      {"a chart from a registry",
       "Pulled: example.com/chart:1\nDigest: sha256:0\n---\n" + a + "\n---\n" + b},
  };
  for (const auto& [name, text] : cases) {
    SCOPED_TRACE(name);
    Manifests manifests;
    const Result<> added = manifests.add("in", text);
    ASSERT_TRUE(added) << added.error().message;
    EXPECT_EQ(titles(manifests), "v1 Pod a, v1 Pod b");
  }
}

TEST(Manifests, ReadsAFolderInOrderAndPassesOverWhatIsNotAManifest) {
  std::string folder = testing::TempDir() + "manifests-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const auto write = [&](const std::string& name, const char* text) {
    const std::filesystem::path path = folder + '/' + name;
    std::filesystem::create_directories(path.parent_path());
    std::FILE* const file = std::fopen(path.c_str(), "w");
    ASSERT_NE(file, nullptr);
    std::fputs(text, file);
    std::fclose(file);
  };
  write("b/pod.YML", "{apiVersion: v1, kind: Pod, metadata: {name: second}}");
  write("a.json", R"({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "first"}})");
  write("values.yaml", "\nreplicas: 3");
  write("README.md", "{{");
  write(".git/pod.yaml", "{{");

  Manifests manifests;
  EXPECT_TRUE(manifests.load(folder));
  EXPECT_EQ(titles(manifests), "v1 Pod first, v1 Pod second");
  EXPECT_EQ(manifests.foreign(), std::vector{folder + "/values.yaml:2"});
  EXPECT_TRUE(failed_with(manifests.load(folder + "/values.yaml"), ErrorKind::invalid));
  EXPECT_TRUE(failed_with(manifests.load(folder + "/missing.yaml"), ErrorKind::not_found));
  std::filesystem::remove_all(folder);
}

TEST(Terminal, NamesStayText) {
  EXPECT_EQ(printable("é\x1b[2J\n\u009b\u202e\xff"), "é\\u001b[2J\\u000a\\u009b\\u202e\uFFFD");
  EXPECT_EQ(format_table({{"A", "B"}, {"\r", ""}}), "A       B\n\\u000d\n");
}

}  // namespace
}  // namespace tenon::cli
