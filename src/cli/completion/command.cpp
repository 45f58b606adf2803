#include <cstdio>

#include <fmt/format.h>

#include "cli/commands.hpp"

namespace tenon::embedded {
std::string_view bash_completion();
std::string_view zsh_completion();
std::string_view fish_completion();
}  // namespace tenon::embedded

namespace tenon::cli {

int completion_command(Arguments arguments) {
  std::string shell;
  Flags flags("tenon completion",
              "Prints a script that completes commands and flags. To use it in this shell: source "
              "<(tenon completion bash), the same with zsh, or tenon completion fish | source");
  flags.add_choice("shell", shell, {"bash", "zsh", "fish"}, "The shell");
  if (const auto status = flags.parse(arguments)) return *status;
  if (shell.empty()) {
    fmt::print(stderr, "tenon completion: name the shell: bash, zsh or fish\n");
    return 1;
  }
  fmt::print("{}", shell == "bash"  ? embedded::bash_completion()
                   : shell == "zsh" ? embedded::zsh_completion()
                                    : embedded::fish_completion());
  return 0;
}

}  // namespace tenon::cli
