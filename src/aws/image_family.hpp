#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/selector.hpp"
#include "base/result.hpp"

namespace tenon::aws {

enum class Family { al2, al2023, bottlerocket, windows2019, windows2022, windows2025, custom };

struct FamilyTraits {
  Family family;
  std::string_view name;   // As in `spec.amiFamily`.
  std::string_view alias;  // As in an alias, before the `@`.
  // The disk that holds ephemeral storage, and its size unless the class has mappings of its own.
  std::string_view data_device;
  std::int64_t data_gib = 20;
  std::string_view windows_build;  // Empty on Linux.

  [[nodiscard]] bool windows() const { return !windows_build.empty(); }
};

[[nodiscard]] const FamilyTraits& traits_of(Family family);
[[nodiscard]] std::optional<Family> parse_family(std::string_view name);

// `al2023@latest`
struct Alias {
  Family family = Family::al2023;
  std::string version;
};

[[nodiscard]] Result<Alias> parse_alias(std::string_view text);

// One of the images behind an alias.
struct AliasImage {
  std::string parameter;  // The SSM parameter that holds its id.
  std::vector<api::Expression> requirements;
};

// `kubernetes_minor` is 34 for 1.34. It fails if the family has no images for that version.
[[nodiscard]] Result<std::vector<AliasImage>> alias_images(const Alias& alias,
                                                           std::int64_t kubernetes_minor);

// `amd64` for `x86_64`, `arm64` for itself, and empty for what Kubernetes does not run on here.
[[nodiscard]] std::string_view kubernetes_arch(std::string_view ec2_architecture);

}  // namespace tenon::aws
