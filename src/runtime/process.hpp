#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace tenon {

struct Command {
  std::vector<std::string> argv;  // No shell reads it. The program is looked up on PATH.
  std::vector<std::pair<std::string, std::string>> environment;  // Laid over this process's.
  Duration timeout = 1min;
};

// Runs a program to its end and gives its standard output. Any exit status but 0 is an error that
// quotes its standard error. It blocks: offload it.
[[nodiscard]] Result<std::string> run_program(const Command& command);

}  // namespace tenon
