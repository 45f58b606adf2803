#pragma once

#include <filesystem>
#include <string>

#include "base/result.hpp"

namespace tenon::sandbox {

using Path = std::filesystem::path;

// Where one sandbox keeps its files. Users see the top level; `state` is the sandbox's own.
class Folder {
 public:
  explicit Folder(const Path& root) : root_(std::filesystem::absolute(root).lexically_normal()) {}

  [[nodiscard]] const Path& root() const { return root_; }
  [[nodiscard]] std::string file(std::string_view name) const { return root_ / name; }
  [[nodiscard]] std::string state(std::string_view name = {}) const {
    return root_ / "sandbox-state" / name;
  }

  // An error unless `up` has been run here.
  [[nodiscard]] Result<> check() const;
  // Makes the folder ready for a new sandbox, without overwriting a file that is someone else's.
  // No other `up` can claim it while this process lives.
  [[nodiscard]] Result<> claim() const;

 private:
  Path root_;
};

// Replaces a file in one step. Only its owner can read it, as many of them hold keys.
[[nodiscard]] Result<> write_file(const Path& path, std::string_view text);

[[nodiscard]] Path own_program();
// Looks in the environment that this program was built with, then on PATH.
[[nodiscard]] Result<Path> find_program(std::string_view name);

}  // namespace tenon::sandbox
