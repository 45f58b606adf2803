#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/result.hpp"

namespace tenon {

[[nodiscard]] Result<std::string> read_file(const std::filesystem::path& path);
[[nodiscard]] Result<std::string> read_standard_input();

// An environment variable. An empty one counts as unset.
[[nodiscard]] std::optional<std::string> environment(const char* name);

}  // namespace tenon
