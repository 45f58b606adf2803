#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

// Text for people at a terminal.
namespace tenon::cli {

// Spells out the characters that a terminal would obey, line ends included.
[[nodiscard]] std::string printable(std::string_view text);

// `1 pod`, `2 pods`
[[nodiscard]] std::string count_of(std::size_t count, std::string_view noun);

// Columns as kubectl lays them out. The first row is the header. Cells are made printable.
[[nodiscard]] std::string format_table(std::vector<std::vector<std::string>> rows);

}  // namespace tenon::cli
