#include "aws/capacity.hpp"

#include <algorithm>
#include <cmath>

#include "aws/keys.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

namespace resource = api::resource;

constexpr std::int64_t mib = 1 << 20;
constexpr std::int64_t gib = 1024 * mib;

// An OpenShift worker's defaults. Its pods are on an overlay network, so addresses are no limit.
constexpr std::int64_t openshift_pods = 250;
constexpr std::int64_t openshift_reserved_millicores = 500;
constexpr std::int64_t rhcos_disk_gib = 16;

// Each interface keeps one address for itself, and two pods use the host's network.
std::int64_t pods_by_addresses(const Hardware& hardware, const ClassSpec& spec,
                               std::int64_t reserved_enis) {
  const std::int64_t usable = hardware.default_card_interfaces - reserved_enis -
                              std::ranges::count_if(spec.interfaces, [](const auto& each) {
                                return each.efa_only() && each.card == 0;
                              });
  return usable <= 0 ? 0 : usable * (hardware.ipv4_per_interface - 1) + 2;
}

std::int64_t pod_capacity(const Hardware& hardware, const ClassSpec& spec,
                          const Overheads& overheads) {
  const std::int64_t pods = spec.kubelet.max_pods.value_or(
      spec.ignition ? openshift_pods
      : traits_of(spec.family).windows()
          ? 110
          : pods_by_addresses(hardware, spec, overheads.reserved_enis));
  const std::int64_t per_core = spec.kubelet.pods_per_core.value_or(0);
  if (per_core <= 0 || spec.family == Family::bottlerocket) return pods;
  return std::min(pods, per_core * hardware.vcpus);
}

std::int64_t memory_capacity(const Hardware& hardware, const Overheads& overheads) {
  // Graviton keeps a further 64 MiB.
  const std::int64_t nominal = hardware.memory_mib - (hardware.arch == "arm64" ? 64 : 0);
  const auto lost = std::llround(std::ceil(nominal * overheads.vm_memory_fraction));
  return std::max<std::int64_t>(nominal - lost, 0) * mib;
}

std::int64_t storage_capacity(const Hardware& hardware, const ClassSpec& spec) {
  if (spec.raid0 && hardware.instance_store_gb > 0) {
    return hardware.instance_store_gb * 1'000'000'000;
  }
  const FamilyTraits& family = traits_of(spec.family);
  const auto size_of = [](const BlockDevice& disk) {
    return disk.ebs ? disk.ebs->size_bytes : std::nullopt;
  };
  for (const BlockDevice& disk : spec.block_devices) {
    if (disk.root && size_of(disk)) return *size_of(disk);
  }
  for (const BlockDevice& disk : spec.block_devices) {
    const bool holds_it = spec.ignition                   ? disk.name == "/dev/xvda"
                          : spec.family == Family::custom ? &disk == &spec.block_devices.back()
                                                          : disk.name == family.data_device;
    if (holds_it && size_of(disk)) return *size_of(disk);
  }
  return (spec.ignition ? rhcos_disk_gib : family.data_gib) * gib;
}

void add_devices(const Hardware& hardware, const ClassSpec& spec, api::Resources& capacity) {
  const auto add = [&](std::string_view name, std::int64_t count) {
    if (count > 0) capacity.add(name, count);
  };
  for (const Device& gpu : hardware.gpus) {
    if (gpu.manufacturer == "NVIDIA") add("nvidia.com/gpu", gpu.count);
    if (gpu.manufacturer == "AMD") add("amd.com/gpu", gpu.count);
    if (gpu.manufacturer == "Habana") add("habana.ai/gaudi", gpu.count);
  }
  for (const Device& neuron : hardware.neurons) {
    add("aws.amazon.com/neuron", neuron.count);
    add("aws.amazon.com/neuroncore", neuron.count * neuron.cores);
  }
  add(efa_resource, spec.interfaces.empty()
                        ? hardware.efa_interfaces
                        : std::ranges::count_if(spec.interfaces, &NetworkInterface::efa_only));
  if (!spec.ignition) add("vpc.amazonaws.com/pod-eni", hardware.branch_interfaces);
  if (traits_of(spec.family).windows()) {
    add("vpc.amazonaws.com/PrivateIPv4Address", hardware.ipv4_per_interface - 1);
  }
}

// 6% of the first core, 1% of the second, 0.5% of the next two and 0.25% of the rest.
std::int64_t default_reserved_millicores(std::int64_t vcpus) {
  const auto cores = [vcpus](std::int64_t after, std::int64_t up_to) {
    return std::max<std::int64_t>(std::min(vcpus, up_to) - after, 0);
  };
  return cores(0, 1) * 60 + cores(1, 2) * 10 + cores(2, 4) * 5 + cores(4, vcpus) * 5 / 2;
}

}  // namespace

std::optional<std::int64_t> eviction_threshold(std::string_view text, std::int64_t capacity) {
  if (!text.ends_with('%')) return api::parse_amount(resource::memory, text);
  const std::optional<double> percent = parse_number(text.substr(0, text.size() - 1));
  if (!percent || !(*percent >= 0 && *percent <= 100)) return std::nullopt;
  // To the kubelet, 100% switches the threshold off.
  return *percent == 100 ? 0 : std::llround(std::ceil(capacity / 100.0 * *percent));
}

std::int64_t predict_volume_limit(const Hardware& hardware, const ClassSpec& spec) {
  const bool xen = hardware.hypervisor == "xen";
  std::int64_t slots = hardware.ebs_attachments > 0 ? hardware.ebs_attachments : xen ? 40 : 27;
  // The VPC CNI has usually attached a second interface by the time that the driver counts.
  if (hardware.shares_attachments && !xen)
    slots -= std::max<std::int64_t>(std::ssize(spec.interfaces) - 1, 1);
  const std::int64_t usual_disks = spec.family == Family::bottlerocket ? 2 : 1;
  return std::max<std::int64_t>(slots - std::max(std::ssize(spec.block_devices), usual_disks), 1);
}

NodeSize predict_size(const Hardware& hardware, const ClassSpec& spec, const Overheads& overheads) {
  const std::int64_t pods = pod_capacity(hardware, spec, overheads);
  NodeSize size{.capacity{{resource::cpu, hardware.vcpus * 1000},
                          {resource::storage, storage_capacity(hardware, spec)},
                          {resource::memory, memory_capacity(hardware, overheads)},
                          {resource::pods, pods}}};
  add_devices(hardware, spec, size.capacity);
  size.allocatable = size.capacity;

  const Kubelet& kubelet = spec.kubelet;
  const auto set_aside = [&](std::string_view name, std::int64_t usual_reserved,
                             std::string_view signal, std::string_view usual_threshold) {
    const auto amount = [name](const api::Labels& amounts) {
      return api::lookup(amounts, name).and_then([name](std::string_view text) {
        return api::parse_amount(name, text);
      });
    };
    const std::int64_t total = size.capacity.get(name);
    const std::string_view threshold =
        api::lookup(kubelet.eviction_hard, signal).value_or(usual_threshold);
    // EKS reserves for the kubelet, and OpenShift for the system.
    const std::int64_t left =
        total - amount(kubelet.kube_reserved).value_or(spec.ignition ? 0 : usual_reserved) -
        amount(kubelet.system_reserved).value_or(spec.ignition ? usual_reserved : 0) -
        eviction_threshold(threshold, total).value_or(0);
    size.allocatable.set(name, std::max<std::int64_t>(left, 0));
  };
  // Amazon Linux reserves for as many pods as there are addresses, whatever `maxPods` says.
  const bool by_max_pods = spec.family == Family::bottlerocket || traits_of(spec.family).windows();
  const std::int64_t reserved_for = by_max_pods ? pods : pods_by_addresses(hardware, spec, 0);
  set_aside(
      resource::cpu,
      spec.ignition ? openshift_reserved_millicores : default_reserved_millicores(hardware.vcpus),
      "", "0");
  set_aside(resource::memory, spec.ignition ? gib : (255 + 11 * reserved_for) * mib,
            "memory.available", "100Mi");
  set_aside(resource::storage, gib, "nodefs.available", "10%");
  return size;
}

}  // namespace tenon::aws
