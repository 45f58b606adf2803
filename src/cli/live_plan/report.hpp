#pragma once

#include <string>
#include <vector>

#include "cli/live_plan/change.hpp"

namespace tenon::cli {

// Unless it is `wide`, nodes that are alike share a row.
[[nodiscard]] std::string change_as_table(const Change& change, bool wide);
[[nodiscard]] std::string change_as_json(const Change& change);
// One page of HTML that needs no other file.
[[nodiscard]] std::string change_as_page(const Change& change);

// The notes, and what was skipped.
[[nodiscard]] std::vector<std::string> remarks_on(const Change& change);

}  // namespace tenon::cli
