#pragma once

#include <string>

#include "cli/snapshot/capture.hpp"

// A snapshot is a Kubernetes List in JSON, with one more member, `tenonSnapshot`.
namespace tenon::cli {

// Raise it only for a change that an older Tenon would misread. Every earlier version must open.
inline constexpr int snapshot_version = 1;

[[nodiscard]] std::string format_snapshot(const Capture& capture);
[[nodiscard]] Result<Capture> parse_snapshot(std::string bytes);

}  // namespace tenon::cli
