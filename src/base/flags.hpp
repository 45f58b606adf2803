#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace tenon {

using Arguments = std::span<const std::string>;

// One command's flags. CLI11 takes long to compile, so only flags.cpp sees it. A target's value
// before `parse` is its default.
class Flags {
 public:
  // With `from_environment`, `--some-flag` falls back on SOME_FLAG and may have one dash.
  Flags(std::string command, std::string summary, bool from_environment = false);
  ~Flags();

  // `names` is `--long` or `-s,--long`.
  void add(const std::string& names, std::string& target, const std::string& help);
  void add(const std::string& names, bool& target, const std::string& help);
  void add(const std::string& names, std::int64_t& target, const std::string& help);
  void add(const std::string& names, double& target, const std::string& help);
  void add(const std::string& names, Duration& target, const std::string& help);
  // May be given many times. A name without dashes takes the bare arguments.
  void add(const std::string& names, std::vector<std::string>& target, const std::string& help);
  void add_choice(const std::string& names, std::string& target,
                  const std::vector<std::string>& choices, const std::string& help);

  // Gives an exit status if the command should end now, having printed the help or an error.
  [[nodiscard]] std::optional<int> parse(Arguments arguments);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tenon
