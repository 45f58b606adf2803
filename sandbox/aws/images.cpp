#include "sandbox/aws/images.hpp"

#include "base/text.hpp"
#include "sandbox/aws/digest.hpp"

namespace tenon::sandbox {
namespace {

using System = Image::System;

constexpr std::chrono::sys_days first_release{std::chrono::year{2025} / 12 / 1};
constexpr std::int64_t first_bottlerocket_minor = 51;

// One line of images: a family's variant for one architecture and Kubernetes version.
struct Line {
  std::string folder;  // Of its parameters.
  std::string stem;    // Of its images' names.
  Image image;
};

std::vector<Line> lines_for(std::int64_t minor) {
  const std::string version = fmt::format("1.{}", minor);
  const std::string eks = "/aws/service/eks/optimized-ami/" + version;
  std::vector<Line> lines;
  const auto add = [&](System system, std::string_view architecture, std::string_view drivers,
                       std::string folder, std::string stem) -> Image& {
    const Image image{.owner = "602401143452",
                      .architecture = std::string(architecture),
                      .system = system,
                      .nvidia_drivers = drivers.contains("nvidia"),
                      .neuron_drivers = drivers.contains("neuron")};
    return lines.emplace_back(std::move(folder), std::move(stem), image).image;
  };

  for (const std::string_view arch : {"x86_64", "arm64"}) {
    for (const std::string_view variant : {"standard", "nvidia", "neuron"}) {
      if (arch == "arm64" && variant == "neuron") continue;
      add(System::al2023, arch, variant,
          fmt::format("{}/amazon-linux-2023/{}/{}/", eks, arch, variant),
          fmt::format("amazon-eks-node-al2023-{}-{}-{}-", arch, variant, version));
    }
    for (const std::string_view variant : {"", "-nvidia"}) {
      Image& image =
          add(System::bottlerocket, arch, variant.empty() ? "neuron" : "nvidia",
              fmt::format("/aws/service/bottlerocket/aws-k8s-{}{}/{}/", version, variant, arch),
              fmt::format("bottlerocket-aws-k8s-{}{}-{}-", version, variant,
                          arch == "arm64" ? "aarch64" : arch));
      image.owner = "092701018921";
      image.data_device = "/dev/xvdb";
    }
  }
  if (minor < 33) {
    for (const std::string_view variant : {"", "-arm64", "-gpu"}) {
      add(System::al2, variant == "-arm64" ? "arm64" : "x86_64",
          variant == "-gpu" ? "nvidia neuron" : "",
          fmt::format("{}/amazon-linux-2{}/", eks, variant),
          fmt::format("amazon-eks{}-node-{}-", variant, version));
    }
  }
  constexpr std::pair<int, std::string_view> windows[] = {
      {2019, "10.0.17763"}, {2022, "10.0.20348"}, {2025, "10.0.26100"}};
  for (const auto& [year, build] : windows) {
    if (year == 2025 && minor < 35) continue;
    const std::string name =
        fmt::format("Windows_Server-{}-English-Core-EKS_Optimized-{}", year, version);
    Image& image = add(System::windows, "x86_64", "",
                       fmt::format("/aws/service/ami-windows-latest/{}/", name), name + "-");
    image.owner = "801119661308";
    image.windows_build = build;
    image.root_device = image.data_device = "/dev/sda1";
    image.data_gib = 50;
  }
  return lines;
}

struct Release {
  std::string name;
  Time date;
};

// Releases are a day apart. Those before the sandbox's first have negative numbers.
Release release_of(const Line& line, std::int64_t number) {
  const std::chrono::sys_days day = first_release + std::chrono::days{number};
  if (line.image.system == System::bottlerocket) {
    return {fmt::format("v1.{}.0", first_bottlerocket_minor + number), day};
  }
  std::string digits = format_time(day).substr(0, 10);
  std::erase(digits, '-');
  return {"v" + digits, day};
}

// `rest` is what a parameter's name has between the line's folder and `image_id`.
std::optional<Release> find_release(const Line& line, std::string_view rest, std::int64_t newest) {
  const System system = line.image.system;
  if (system == System::windows) {
    return rest.empty() ? std::optional(release_of(line, newest)) : std::nullopt;
  }
  if (!rest.ends_with('/')) return std::nullopt;
  rest.remove_suffix(1);
  if (rest == (system == System::bottlerocket ? "latest" : "recommended")) {
    return release_of(line, newest);
  }
  if (system == System::bottlerocket) {
    const auto parts = split(rest, '.');
    if (parts.size() != 3 || parts[0] != "1" || !parse_integer(parts[2])) return std::nullopt;
    const std::int64_t minor = parse_integer(parts[1]).value_or(-1);
    if (minor < 0 || minor > first_bottlerocket_minor + newest) return std::nullopt;
    return Release{fmt::format("v{}", rest),
                   release_of(line, minor - first_bottlerocket_minor).date};
  }
  if (!rest.starts_with(line.stem + "v") || rest.size() != line.stem.size() + 9)
    return std::nullopt;
  rest.remove_prefix(line.stem.size());
  const auto date = parse_time(
      fmt::format("{}-{}-{}T00:00:00Z", rest.substr(1, 4), rest.substr(5, 2), rest.substr(7, 2)));
  if (!date || *date > release_of(line, newest).date) return std::nullopt;
  return Release{std::string(rest), *date};
}

const Image& list_image(Account& account, const Line& line, const Release& release) {
  Image image = line.image;
  image.name = line.stem + release.name;
  image.id = "ami-0" + hex(sha256(image.name)).substr(0, 16);
  image.created_at = release.date;
  account.tags.try_emplace(image.id);
  return account.images.try_emplace(image.id, image).first->second;
}

}  // namespace

const Image* public_image(Account& account, std::string_view parameter) {
  constexpr std::string_view leaf = "image_id";
  if (!parameter.ends_with(leaf)) return nullptr;
  parameter.remove_suffix(leaf.size());
  for (std::int64_t minor = 23; minor <= 40; ++minor) {
    if (!parameter.contains(fmt::format("1.{}", minor))) continue;
    for (const Line& line : lines_for(minor)) {
      if (!parameter.starts_with(line.folder)) continue;
      const auto release =
          find_release(line, parameter.substr(line.folder.size()), account.image_releases);
      if (release) return &list_image(account, line, *release);
    }
  }
  return nullptr;
}

void add_public_images(Account& account) {
  const std::string_view version = account.options.cluster.version;
  for (const Line& line : lines_for(parse_integer(version.substr(2)).value_or(0))) {
    list_image(account, line, release_of(line, account.image_releases));
  }
}

void release_images(Account& account, bool deprecate_older) {
  for (auto& [id, image] : account.images) {
    if (deprecate_older && image.owner != account_id && !image.deprecated_at) {
      image.deprecated_at = account.loop.now();
    }
  }
  ++account.image_releases;
  add_public_images(account);
}

}  // namespace tenon::sandbox
