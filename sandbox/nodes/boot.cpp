#include "sandbox/nodes/boot.hpp"

#include <algorithm>
#include <cmath>

#include "api/keys.hpp"
#include "base/text.hpp"
#include "sandbox/nodes/user_data.hpp"

namespace tenon::sandbox {
namespace {

namespace resource = api::resource;
using System = Image::System;

constexpr std::int64_t mib = 1 << 20;
constexpr std::int64_t gib = 1 << 30;

Result<> check_cluster(const Account& account, const Instance& instance, const BootConfig& config) {
  const Cluster& cluster = account.options.cluster;
  const auto wrong = [](std::string_view what, std::string_view given, std::string_view wanted) {
    return fail(ErrorKind::invalid, "user data: {} is {:?}, not {:?}", what, given, wanted);
  };
  if (config.cluster_name != cluster.name) {
    return wrong("the cluster's name", config.cluster_name, cluster.name);
  }
  std::string endpoint = config.endpoint.value_or(cluster.endpoint);
  if (endpoint.ends_with('/')) endpoint.pop_back();
  // The second stands for the address in values that were written with no sandbox in mind.
  if (endpoint != cluster.endpoint &&
      endpoint != fmt::format("https://{}.eks.example.com", cluster.name))
    return wrong("the API server", endpoint, cluster.endpoint);
  if (config.ca_base64 &&
      !base64_decode(*config.ca_base64).value_or("").contains(trim(cluster.ca))) {
    return fail(ErrorKind::invalid, "user data: the certificate authority is not the cluster's");
  }
  const InstanceProfile* profile = find_in(account.profiles, instance.spec.profile);
  if (profile == nullptr || profile->role.empty()) {
    return fail(ErrorKind::denied, "it has no instance profile with a role, so it cannot sign in");
  }
  return {};
}

// A kubelet refuses to start with a label in Kubernetes' own domains, but for these.
bool kubelet_may_set(std::string_view key) {
  const std::string domain =
      "." + std::string(key.substr(0, key.contains('/') ? key.find('/') : 0));
  if (!domain.ends_with(".kubernetes.io") && !domain.ends_with(".k8s.io")) return true;
  constexpr std::array allowed{api::label::hostname, api::label::arch, api::label::os,
                               api::label::zone, api::label::region};
  return std::ranges::contains(allowed, api::normalize_key(key)) ||
         api::normalize_key(key) == api::label::instance_type ||
         domain.ends_with(".node.kubernetes.io") || domain.ends_with(".kubelet.kubernetes.io");
}

Result<> check_labels(const BootConfig& config) {
  for (const auto& [key, value] : config.labels) {
    if (!api::is_qualified_name(key) || !api::is_label_value(value) || !kubelet_may_set(key)) {
      return fail(ErrorKind::invalid, "user data: the kubelet refuses the label {:?}={:?}", key,
                  value);
    }
  }
  for (const api::Taint& taint : config.taints) {
    const auto twins = std::ranges::count_if(
        config.taints, [&](const api::Taint& other) { return other.same_as(taint); });
    if (!api::is_qualified_name(taint.key) || !api::is_label_value(taint.value) || twins > 1) {
      return fail(ErrorKind::invalid, "user data: the taint {:?} is invalid or repeated",
                  taint.key);
    }
  }
  return {};
}

Result<BootConfig> configure(const Account& account, const Instance& instance, const Image& image) {
  const std::string& user_data = instance.spec.user_data;
  if (account.options.cluster.flavor != Flavor::eks) {
    if (image.is_amazons()) return fail(ErrorKind::invalid, "an EKS image cannot join OpenShift");
    return read_ignition(account.ignition, user_data);
  }
  return read_user_data(image.system, user_data).and_then([&](const BootConfig& config) {
    return check_cluster(account, instance, config)
        .and_then([&] { return check_labels(config); })
        .transform([&] { return config; });
  });
}

// Those that the kubelet and the cloud provider add.
api::Labels own_labels(const Instance& instance, const Image& image) {
  const std::string arch = image.architecture == "x86_64" ? "amd64" : image.architecture;
  const std::string os = image.system == System::windows ? "windows" : "linux";
  api::Labels labels;
  const auto put = [&](std::string_view key, std::string_view old_key, std::string_view value) {
    api::put(labels, key, value);
    if (!old_key.empty()) api::put(labels, old_key, value);
  };
  put(api::label::hostname, "", instance.host_name());
  put(api::label::arch, "beta.kubernetes.io/arch", arch);
  put(api::label::os, "beta.kubernetes.io/os", os);
  put(api::label::instance_type, "beta.kubernetes.io/instance-type", instance.type->name);
  put(api::label::region, "failure-domain.beta.kubernetes.io/region", region);
  put(api::label::zone, "failure-domain.beta.kubernetes.io/zone", instance.zone->name);
  put(api::label::zone_id, "", instance.zone->id);
  if (!image.windows_build.empty()) put(api::label::windows_build, "", image.windows_build);
  return labels;
}

// Each interface keeps one address for itself, and two pods use the host's network.
std::int64_t pods_with_addresses(const Hardware& type) {
  return type.interfaces * (type.addresses_per_interface - 1) + 2;
}

api::Resources capacity_of(const Instance& instance, const Image& image, const BootConfig& config) {
  const Hardware& type = *instance.type;
  const bool windows = image.system == System::windows;

  // The hypervisor and the kernel keep 7.5% of memory, and on Graviton 64 MiB more.
  const std::int64_t nominal_mib = type.memory_mib - (type.architecture == "arm64" ? 64 : 0);
  const std::int64_t memory_mib = nominal_mib - (nominal_mib * 75 + 999) / 1000;

  std::int64_t pods = config.max_pods.value_or(windows ? 110 : pods_with_addresses(type));
  if (config.pods_per_core > 0) pods = std::min(pods, config.pods_per_core * type.vcpus);

  const std::int64_t* disk_gib = find_in(instance.spec.disk_gib, image.data_device);
  std::int64_t storage = (disk_gib != nullptr ? *disk_gib : image.data_gib) * gib;
  if (config.pods_on_instance_store && type.instance_store_gb > 0) {
    storage = type.instance_store_gb * 1'000'000'000;
  }

  api::Resources capacity{{resource::cpu, type.vcpus * 1000},
                          {resource::memory, instance.real_memory_mib.value_or(memory_mib) * mib},
                          {resource::pods, pods},
                          {resource::storage, storage}};
  if (type.branch_interfaces > 0 && image.system != System::rhcos)
    capacity.set("vpc.amazonaws.com/pod-eni", type.branch_interfaces);
  if (windows)
    capacity.set("vpc.amazonaws.com/PrivateIPv4Address", type.addresses_per_interface - 1);
  return capacity;
}

api::Resources devices_of(const Instance& instance, const Image& image) {
  api::Resources devices;
  for (const auto& [name, count] : instance.type->accelerators) {
    if (name.starts_with("nvidia.com/") && !image.nvidia_drivers) continue;
    if (name.starts_with("aws.amazon.com/neuron") && !image.neuron_drivers) continue;
    devices.set(name, count);
  }
  const std::int64_t efa_only = std::ranges::count(instance.spec.interface_types, "efa-only");
  const std::int64_t efas = efa_only > 0 ? efa_only : instance.type->efa_interfaces;
  if (efas > 0) devices.set("vpc.amazonaws.com/efa", efas);
  return devices;
}

// What EKS images set aside for the kubelet unless they are told otherwise.
api::Resources default_kube_reserved(const Hardware& type, System system, std::int64_t pods) {
  const auto cores_between = [&](std::int64_t low, std::int64_t high) {
    return std::clamp(type.vcpus, low, high) - low;
  };
  const std::int64_t cpu = cores_between(0, 1) * 60 + cores_between(1, 2) * 10 +
                           cores_between(2, 4) * 5 + cores_between(4, 1 << 20) * 5 / 2;
  if (system != System::bottlerocket && system != System::windows) pods = pods_with_addresses(type);
  return {
      {resource::cpu, cpu}, {resource::memory, (255 + 11 * pods) * mib}, {resource::storage, gib}};
}

// A quantity, or for an eviction threshold also a percentage of `whole`.
Result<std::int64_t> read_amount(std::string_view name, std::string_view text,
                                 std::optional<std::int64_t> whole = {}) {
  if (whole && text.ends_with('%')) {
    const auto percent = parse_number(text.substr(0, text.size() - 1));
    if (percent == 100) return 0;
    if (percent >= 0 && percent < 100) {
      return static_cast<std::int64_t>(std::ceil(static_cast<double>(*whole) / 100 * *percent));
    }
  } else if (const auto amount = api::parse_amount(name, text); amount >= 0) {
    return *amount;
  }
  return fail(ErrorKind::invalid, "user data: {:?} is not an amount of {}", text, name);
}

Result<api::Resources> allocatable_of(const api::Resources& capacity,
                                      const api::Resources& defaults, const BootConfig& config) {
  constexpr struct {
    std::string_view name;
    std::string_view signal;
    std::string_view threshold;
  } held[] = {{resource::cpu, "", "0"},
              {resource::memory, "memory.available", "100Mi"},
              {resource::storage, "nodefs.available", "10%"}};

  api::Resources allocatable = capacity;
  for (const auto& [name, signal, threshold] : held) {
    const std::string by_default = api::format_amount(name, defaults.get(name));
    for (const Result<std::int64_t>& amount :
         {read_amount(name, api::lookup(config.kube_reserved, name).value_or(by_default)),
          read_amount(name, api::lookup(config.system_reserved, name).value_or("0")),
          read_amount(name, api::lookup(config.eviction_hard, signal).value_or(threshold),
                      capacity.get(name))}) {
      if (!amount) return std::unexpected(amount.error());
      allocatable.add(name, -*amount);
    }
    if (allocatable.get(name) < 0) {
      return fail(ErrorKind::invalid, "the kubelet is to reserve more {} than there is", name);
    }
  }
  return allocatable;
}

}  // namespace

Result<BootedNode> boot(const Account& account, const Instance& instance) {
  const Image& image = account.images.at(instance.spec.image_id);
  const Result<BootConfig> config = configure(account, instance, image);
  if (!config) return std::unexpected(config.error());

  BootedNode node{.name = instance.host_name(),
                  .provider_id = fmt::format("aws:///{}/{}", instance.zone->name, instance.id),
                  .labels = config->labels,
                  .taints = config->taints,
                  .capacity = capacity_of(instance, image, *config),
                  .devices = devices_of(instance, image)};
  api::overlay(node.labels, own_labels(instance, image));
  const api::Resources defaults =
      account.options.cluster.flavor != Flavor::eks
          ? api::Resources()
          : default_kube_reserved(*instance.type, image.system, node.capacity.get(resource::pods));
  return allocatable_of(node.capacity, defaults, *config)
      .transform([&](api::Resources allocatable) {
        node.allocatable = std::move(allocatable);
        return std::move(node);
      });
}

}  // namespace tenon::sandbox
