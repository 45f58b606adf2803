#pragma once

#include <string_view>

#include "base/result.hpp"

// The rules for a class's `spec.version`. Each error is the cause and the fix.
namespace tenon::openshift {

// `current` is the version that the class's nodes have had so far, or empty.
[[nodiscard]] Result<> check_version(std::string_view wanted, std::string_view control_plane,
                                     std::string_view current);

// Nodes outside the supported skew are launched all the same.
[[nodiscard]] Result<> check_skew(std::string_view wanted, std::string_view control_plane);

}  // namespace tenon::openshift
