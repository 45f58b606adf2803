#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "api/labels.hpp"
#include "aws/xml.hpp"

namespace tenon::aws {

// GPUs or accelerators of one model.
struct Device {
  std::string name;
  std::string manufacturer;
  std::int64_t count = 0;
  std::int64_t memory_mib = 0;  // Of each.
  std::int64_t cores = 0;       // Of each, on Neuron devices.
};

// AWS's figures for one instance type.
struct Hardware {
  std::string name;
  std::string arch;  // As Kubernetes spells it.
  std::string cpu_manufacturer;
  std::string hypervisor;
  std::int64_t vcpus = 0;
  std::int64_t clock_mhz = 0;
  std::int64_t memory_mib = 0;
  std::int64_t instance_store_gb = 0;
  std::int64_t ebs_mbps = 0;  // Zero unless it is EBS-optimised by default.
  std::int64_t ebs_attachments = 0;
  std::int64_t network_mbps = 0;
  std::vector<std::int64_t> card_interfaces;  // By network card.
  std::int64_t default_card_interfaces = 0;
  std::int64_t ipv4_per_interface = 0;
  std::int64_t efa_interfaces = 0;
  std::int64_t branch_interfaces = 0;
  std::vector<Device> gpus;
  std::vector<Device> neurons;
  std::vector<Device> inference_accelerators;
  std::vector<std::string> placement_strategies;
  bool metal = false;
  bool shares_attachments = false;  // Network interfaces count against `ebs_attachments`.
  bool nvme = false;
  bool ena = false;
  bool encrypts_in_transit = false;
  bool nested_virtualization = false;
  bool on_demand = false;
  bool spot = false;
};

// Reads an entry of DescribeInstanceTypes, as EC2 sends it or in its JSON form.
[[nodiscard]] Hardware read_hardware(Xml entry);
[[nodiscard]] Hardware read_hardware(Field entry);

// The labels of a Linux node of this type, but for those of its market.
[[nodiscard]] api::Labels labels_of(const Hardware& hardware, std::string_view region);

}  // namespace tenon::aws
