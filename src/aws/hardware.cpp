#include "aws/hardware.hpp"

#include <algorithm>
#include <cmath>

#include "aws/image_family.hpp"
#include "aws/keys.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

template <class Node>
bool lists(Node list, std::string_view value) {
  return std::ranges::contains(list.items(), value, [](Node item) { return item.view(); });
}

template <class Node>
std::vector<Device> read_devices(Node list) {
  std::vector<Device> devices;
  for (const Node& each : list.items()) {
    devices.push_back({each["Name"].string(), each["Manufacturer"].string(),
                       each["Count"].integer(), each["MemoryInfo"]["SizeInMiB"].integer(),
                       each["CoreInfo"]["Count"].integer()});
  }
  return devices;
}

template <class Node>
void read_network(Node network, Hardware& hardware) {
  const std::int64_t default_card = network["DefaultNetworkCardIndex"].integer();
  for (const Node& card : network["NetworkCards"].items()) {
    hardware.card_interfaces.push_back(card["MaximumNetworkInterfaces"].integer());
    if (card["NetworkCardIndex"].integer() != default_card) continue;
    hardware.default_card_interfaces = hardware.card_interfaces.back();
    hardware.network_mbps = std::llround(card["BaselineBandwidthInGbps"].number() * 1000);
  }
  hardware.ipv4_per_interface = network["Ipv4AddressesPerInterface"].integer();
  hardware.efa_interfaces = network["EfaInfo"]["MaximumEfaInterfaces"].integer();
  hardware.ena = network["EnaSupport"].view() != "unsupported";
  hardware.encrypts_in_transit = network["EncryptionInTransitSupported"].boolean();
}

template <class Node>
Hardware read(Node entry) {
  const Node processor = entry["ProcessorInfo"];
  const Node store = entry["InstanceStorageInfo"];
  const Node ebs = entry["EbsInfo"];
  Hardware hardware{
      .name = entry["InstanceType"].string(),
      .cpu_manufacturer = processor["Manufacturer"].string(),
      .hypervisor = entry["Hypervisor"].string(),
      .vcpus = entry["VCpuInfo"]["DefaultVCpus"].integer(),
      .clock_mhz = std::llround(processor["SustainedClockSpeedInGhz"].number() * 1000),
      .memory_mib = entry["MemoryInfo"]["SizeInMiB"].integer(),
      .instance_store_gb = store["TotalSizeInGB"].integer(),
      .ebs_attachments = ebs["MaximumEbsAttachments"].integer(),
      .gpus = read_devices(entry["GpuInfo"]["Gpus"]),
      .neurons = read_devices(entry["NeuronInfo"]["NeuronDevices"]),
      .inference_accelerators = read_devices(entry["InferenceAcceleratorInfo"]["Accelerators"]),
      .placement_strategies = entry["PlacementGroupInfo"]["SupportedStrategies"].strings(),
      .metal = entry["BareMetal"].boolean(),
      .shares_attachments = ebs["AttachmentLimitType"].view() != "dedicated",
      .nvme = store && store["NvmeSupport"].view() != "unsupported",
      .nested_virtualization = lists(processor["SupportedFeatures"], "nested-virtualization"),
      .on_demand = lists(entry["SupportedUsageClasses"], "on-demand"),
      .spot = lists(entry["SupportedUsageClasses"], "spot"),
  };
  for (const Node& architecture : processor["SupportedArchitectures"].items()) {
    if (hardware.arch.empty()) hardware.arch = kubernetes_arch(architecture.view());
  }
  if (ebs["EbsOptimizedSupport"].view() == "default") {
    hardware.ebs_mbps = ebs["EbsOptimizedInfo"]["MaximumBandwidthInMbps"].integer();
  }
  read_network(entry["NetworkInfo"], hardware);
  return hardware;
}

std::string slug(std::string_view text) {
  std::string lower = lower_case(text);
  std::ranges::replace(lower, ' ', '-');
  return lower;
}

// `inf2` is inf and 2; `u-6tb1` is u and 1.
std::pair<std::string_view, std::string_view> category_and_generation(std::string_view family) {
  const std::string_view category = family.substr(0, family.find_first_of("-0123456789"));
  std::string_view rest = family.substr(category.size());
  if (rest.starts_with('-') && rest.contains("tb")) rest.remove_prefix(rest.find("tb") + 2);
  return {category, rest.substr(0, rest.find_first_not_of("0123456789"))};
}

}  // namespace

Hardware read_hardware(Xml entry) { return read(entry); }
Hardware read_hardware(Field entry) { return read(entry); }

api::Labels labels_of(const Hardware& hardware, std::string_view region) {
  // In key order, which makes each insertion an append.
  api::Labels labels;
  labels.reserve(18);
  const auto add = [&](std::string_view name, const auto& value) {
    constexpr std::string_view prefix = "karpenter.k8s.aws/instance-";
    std::string key;
    key.reserve(prefix.size() + name.size());
    labels.emplace_hint(labels.end(), std::move(key.append(prefix).append(name)),
                        fmt::to_string(value));
  };
  const std::string_view name = hardware.name;
  const std::string_view family = name.substr(0, name.find('.'));
  const auto [category, generation] = category_and_generation(family);

  const bool neuron = !hardware.neurons.empty();
  if (const auto& devices = neuron ? hardware.neurons : hardware.inference_accelerators;
      devices.size() == 1) {
    add("accelerator-count", devices[0].count);
    add("accelerator-manufacturer", neuron ? "aws" : slug(devices[0].manufacturer));
    add("accelerator-name", slug(devices[0].name));
  }
  add("capability-flex", family.contains("-flex"));
  if (!generation.empty()) add("category", category);
  add("cpu", hardware.vcpus);
  add("cpu-manufacturer", slug(hardware.cpu_manufacturer));
  add("cpu-sustained-clock-speed-mhz", hardware.clock_mhz);
  if (hardware.ebs_mbps > 0) add("ebs-bandwidth", hardware.ebs_mbps);
  add("encryption-in-transit-supported", hardware.encrypts_in_transit);
  add("family", family);
  if (!generation.empty()) add("generation", generation);
  if (hardware.gpus.size() == 1) {
    add("gpu-count", hardware.gpus[0].count);
    add("gpu-manufacturer", slug(hardware.gpus[0].manufacturer));
    add("gpu-memory", hardware.gpus[0].memory_mib);
    add("gpu-name", slug(hardware.gpus[0].name));
  }
  add("hypervisor", hardware.hypervisor);
  if (hardware.nvme) add("local-nvme", hardware.instance_store_gb);
  add("memory", hardware.memory_mib);
  if (hardware.network_mbps > 0) add("network-bandwidth", hardware.network_mbps);
  add("size", name.substr(name.find('.') + 1));
  api::put(labels, label::arch, hardware.arch);
  api::put(labels, label::os, "linux");
  api::put(labels, label::instance_type, name);
  api::put(labels, label::region, region);
  return labels;
}

}  // namespace tenon::aws
