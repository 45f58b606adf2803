#include "base/file.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace tenon {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{1} << 30;

std::unexpected<Error> cannot_read(std::string_view name) {
  return fail(errno == ENOENT ? ErrorKind::not_found : ErrorKind::failed, "cannot read {}: {}",
              name, std::generic_category().message(errno));
}

Result<std::string> read_to_end(std::FILE* file, std::string_view name) {
  std::string content;
  std::array<char, 1 << 16> block;
  while (std::feof(file) == 0) {
    content.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (std::ferror(file) != 0) return cannot_read(name);
    if (content.size() > max_file_bytes) {
      return fail(ErrorKind::invalid, "{} is over {} MiB; split it", name, max_file_bytes >> 20);
    }
  }
  return content;
}

}  // namespace

Result<std::string> read_file(const std::filesystem::path& path) {
  using Close = decltype([](std::FILE* open) { std::fclose(open); });
  const std::unique_ptr<std::FILE, Close> file(std::fopen(path.c_str(), "rbe"));
  if (!file) return cannot_read(path.native());
  return read_to_end(file.get(), path.native());
}

Result<std::string> read_standard_input() { return read_to_end(stdin, "standard input"); }

std::optional<std::string> environment(const char* name) {
  const char* const value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace tenon
