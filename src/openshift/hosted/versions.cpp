#include "openshift/hosted/versions.hpp"

#include <optional>

#include "base/text.hpp"

namespace tenon::openshift {
namespace {

constexpr std::int64_t oldest_minor = 14;
constexpr std::int64_t supported_skew = 3;

struct Version {
  std::int64_t minor = 0;  // Counted from 4.0: 5.0 follows 4.22.
  std::int64_t patch = 0;

  auto operator<=>(const Version&) const = default;
};

std::optional<Version> parse_version(std::string_view text) {
  const auto parts = split(text.substr(0, text.find_first_of("-+")), '.');
  if (parts.size() != 3 || (parts[0] != "4" && parts[0] != "5")) return std::nullopt;
  const auto minor = parse_integer(parts[1]);
  const auto patch = parse_integer(parts[2]);
  if (!minor || !patch || *minor > 1000) return std::nullopt;
  return Version{*minor + (parts[0] == "5" ? 23 : 0), *patch};
}

}  // namespace

Result<> check_version(std::string_view wanted, std::string_view control_plane,
                       std::string_view current) {
  const auto version = parse_version(wanted);
  if (!version || version->minor < oldest_minor) {
    return fail(ErrorKind::invalid,
                "spec.version: {} is not supported; give one from 4.{}.0 to 5.x", wanted,
                oldest_minor);
  }
  const auto limit = parse_version(control_plane);
  if (!limit) {
    return fail(ErrorKind::not_ready, "spec.version: the control plane reports no version yet");
  }
  if (version->minor > limit->minor) {
    return fail(
        ErrorKind::invalid,
        "spec.version: {} is ahead of the control plane, which is at {}; upgrade that first",
        wanted, control_plane);
  }
  if (const auto floor = parse_version(current); floor && version->minor < floor->minor) {
    return fail(ErrorKind::invalid,
                "spec.version: a class cannot go back from {} to {}; create another class for it",
                current, wanted);
  }
  return {};
}

Result<> check_skew(std::string_view wanted, std::string_view control_plane) {
  const auto version = parse_version(wanted);
  const auto limit = parse_version(control_plane);
  if (!version || !limit) return {};
  if (*version <= *limit && limit->minor - version->minor <= supported_skew) return {};
  return fail(ErrorKind::invalid,
              "nodes at {} are not supported under a control plane at {}; keep them at most {} "
              "minor versions behind it, and never ahead",
              wanted, control_plane, supported_skew);
}

}  // namespace tenon::openshift
