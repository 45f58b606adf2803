#include "aws/image_family.hpp"

#include <algorithm>
#include <array>

#include "aws/keys.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

using api::Expression;
using api::Operator;

constexpr auto families = std::to_array<FamilyTraits>({
    {Family::al2, "AL2", "al2", "/dev/xvda"},
    {Family::al2023, "AL2023", "al2023", "/dev/xvda"},
    {Family::bottlerocket, "Bottlerocket", "bottlerocket", "/dev/xvdb"},
    {Family::windows2019, "Windows2019", "windows2019", "/dev/sda1", 50, "10.0.17763"},
    {Family::windows2022, "Windows2022", "windows2022", "/dev/sda1", 50, "10.0.20348"},
    {Family::windows2025, "Windows2025", "windows2025", "/dev/sda1", 50, "10.0.26100"},
    {Family::custom, "Custom"},
});

struct Variant {
  std::string_view architecture;
  std::string_view kind;
};

constexpr auto linux_variants = std::to_array<Variant>({{"x86_64", "standard"},
                                                        {"x86_64", "nvidia"},
                                                        {"x86_64", "neuron"},
                                                        {"arm64", "standard"},
                                                        {"arm64", "nvidia"}});

Expression equals(std::string_view key, std::string_view value) {
  return {std::string(key), Operator::in, {std::string(value)}};
}

std::vector<Expression> requirements_of(const Variant& variant) {
  std::vector all{equals(label::arch, kubernetes_arch(variant.architecture))};
  const Operator op = variant.kind == "standard" ? Operator::does_not_exist : Operator::exists;
  if (variant.kind != "neuron") all.push_back({std::string(label::gpu_count), op});
  if (variant.kind != "nvidia") all.push_back({std::string(label::accelerator_count), op});
  return all;
}

// Empty if the family has no such variant.
std::string linux_parameter(const Alias& alias, const Variant& variant, std::string_view cluster) {
  const auto [architecture, kind] = variant;
  if (alias.family == Family::bottlerocket) {
    return fmt::format("/aws/service/bottlerocket/aws-k8s-{}{}/{}/{}/image_id", cluster,
                       kind == "nvidia" ? "-nvidia" : "", architecture,
                       alias.version.substr(alias.version.starts_with('v') ? 1 : 0));
  }
  std::string folder = fmt::format("amazon-linux-2023/{}/{}", architecture, kind);
  std::string image = fmt::format("amazon-eks-node-al2023-{}-{}", architecture, kind);
  if (alias.family == Family::al2) {
    if (architecture == "arm64" && kind != "standard") return {};
    const auto* const suffix = architecture == "arm64" ? "-arm64"
                               : kind == "standard"    ? ""
                                                       : "-gpu";
    folder = fmt::format("amazon-linux-2{}", suffix);
    image = fmt::format("amazon-eks{}-node", suffix);
  }
  return fmt::format("/aws/service/eks/optimized-ami/{}/{}/{}/image_id", cluster, folder,
                     alias.version == "latest"
                         ? "recommended"
                         : fmt::format("{}-{}-{}", image, cluster, alias.version));
}

}  // namespace

const FamilyTraits& traits_of(Family family) { return families[std::to_underlying(family)]; }

std::optional<Family> parse_family(std::string_view name) {
  const auto* const found = std::ranges::find(families, name, &FamilyTraits::name);
  return found == families.end() ? std::nullopt : std::optional(found->family);
}

Result<Alias> parse_alias(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '@');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
    return fail(ErrorKind::invalid, "alias {:?} is not family@version; write al2023@latest, say",
                text);
  }
  const auto* const found = std::ranges::find(families, parts[0], &FamilyTraits::alias);
  if (found == families.end()) {
    return fail(ErrorKind::invalid,
                "alias {:?} names no family; use al2023, al2, bottlerocket, windows2019, "
                "windows2022 or windows2025",
                text);
  }
  if (found->windows() && parts[1] != "latest") {
    return fail(ErrorKind::invalid, "alias {:?} cannot be pinned; use {}@latest, or select by id",
                text, parts[0]);
  }
  return Alias{found->family, std::string(parts[1])};
}

Result<std::vector<AliasImage>> alias_images(const Alias& alias, std::int64_t kubernetes_minor) {
  const std::string cluster = fmt::format("1.{}", kubernetes_minor);
  if (alias.family == Family::al2 && kubernetes_minor >= 33) {
    return fail(ErrorKind::invalid,
                "AL2 images end with Kubernetes 1.32 and this cluster runs {}; use al2023@latest",
                cluster);
  }
  if (alias.family == Family::windows2025 && kubernetes_minor < 35) {
    return fail(ErrorKind::invalid,
                "Windows 2025 images start with Kubernetes 1.35 and this cluster runs {}; use "
                "windows2022@latest",
                cluster);
  }
  std::vector<AliasImage> images;
  if (const FamilyTraits& traits = traits_of(alias.family); traits.windows()) {
    images.push_back({fmt::format("/aws/service/ami-windows-latest/"
                                  "Windows_Server-{}-English-Core-EKS_Optimized-{}/image_id",
                                  traits.name.substr(traits.name.size() - 4), cluster),
                      {equals(label::os, "windows"), equals(label::arch, "amd64"),
                       equals(label::windows_build, traits.windows_build)}});
    return images;
  }
  for (const Variant& variant : linux_variants) {
    std::string parameter = linux_parameter(alias, variant, cluster);
    if (!parameter.empty()) images.push_back({std::move(parameter), requirements_of(variant)});
  }
  return images;
}

std::string_view kubernetes_arch(std::string_view ec2_architecture) {
  if (ec2_architecture == "x86_64") return "amd64";
  return ec2_architecture == "arm64" ? "arm64" : "";
}

}  // namespace tenon::aws
