#include "base/file.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace tenon {

Result<std::string> read_file(const std::filesystem::path& path) {
  const auto failure = [&] {
    return fail(errno == ENOENT ? ErrorKind::not_found : ErrorKind::failed, "cannot read {}: {}",
                path.string(), std::generic_category().message(errno));
  };
  using Close = decltype([](std::FILE* open) { std::fclose(open); });
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  if (!file) return failure();

  std::string content;
  std::array<char, 1 << 16> block;
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
  }
  if (std::ferror(file.get()) != 0) return failure();
  return content;
}

std::optional<std::string> environment(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace tenon
