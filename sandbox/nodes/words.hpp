#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

// Just enough of two shells to see which arguments a bootstrap script gets. Nothing is run.
namespace tenon::sandbox {

using Words = std::vector<std::string>;

// The simple commands of a bash script, with quotes removed and the script's own variables filled
// in. The output of a command substitution cannot be known, so it counts as empty.
[[nodiscard]] Result<std::vector<Words>> bash_commands(std::string_view script);

// The statements of a PowerShell script, with quotes removed and variables left as they are.
[[nodiscard]] Result<std::vector<Words>> powershell_commands(std::string_view script);

// Arguments as a service manager splits them: quotes group, and nothing else is special.
[[nodiscard]] Words split_arguments(std::string_view text);

}  // namespace tenon::sandbox
