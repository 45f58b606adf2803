#include "base/encoding.hpp"

#include <gtest/gtest.h>

namespace tenon {
namespace {

using namespace std::string_literals;

TEST(DecodeText, GivesUtf8WithPlainLineEnds) {
  const struct {
    const char* name;
    std::string bytes;
    const char* want;
  } cases[] = {
      {"nothing", "", ""},
      {"every line end", "a\r\nb\rc\n\nd\r\r\n", "a\nb\nc\n\nd\n"},
      {"marks of joined files", "\uFEFFx\n\uFEFFy", "x\ny"},
      {"UTF-16 with a surrogate pair", "\xFF\xFEx\0\x3D\xD8\x00\xDE"s, "x\U0001F600"},
      {"UTF-16 without a mark", "\0x\0\xE9"s, "xé"},
      {"UTF-32", "\xFF\xFE\0\0x\0\0\0"s, "x"},
      {"Latin-1", "caf\xE9", "café"},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(c.name);
    EXPECT_EQ(decode_text(c.bytes), c.want);
  }
}

TEST(DecodeText, RefusesWhatIsNotText) {
  for (const std::string& bytes : {"\177ELF\2\1\1\0\0"s, "\xFF\xFEx"s, "\x1F\x8B\x08"s}) {
    EXPECT_TRUE(failed_with(decode_text(bytes), ErrorKind::invalid));
  }
}

}  // namespace
}  // namespace tenon
