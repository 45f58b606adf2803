#include "sandbox/aws/catalog.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "sandbox/aws/digest.hpp"

namespace tenon::embedded {
std::string_view sandbox_instance_types();
}

namespace tenon::sandbox {
namespace {

std::string wire_name(std::string_view member) {
  if (member == "EbsCards") return "ebsCardSet";
  if (member == "InterfaceTypes") return "interfaceTypeSet";
  if (member == "Workloads") return "workloadSet";
  std::string name(member);
  name.front() = static_cast<char>(std::tolower(name.front()));
  return name;
}

json::Value to_wire(Field field) {
  if (field.type() == Field::Type::array) {
    json::Array items;
    for (const Field& item : field.items()) items.push_back(to_wire(item));
    return items;
  }
  if (field.type() != Field::Type::object) return field.value();
  json::Object object;
  for (const auto& [key, value] : field.members()) {
    if (key != "Extra") object[wire_name(key)] = to_wire(value);
  }
  return object;
}

api::Resources read_accelerators(Field type) {
  api::Resources found;
  for (const Field& gpu : type["GpuInfo"]["Gpus"].items()) {
    const std::string_view maker = gpu["Manufacturer"].view();
    const std::int64_t count = gpu["Count"].integer();
    if (count == 0) continue;
    if (maker == "NVIDIA") found.add("nvidia.com/gpu", count);
    if (maker == "AMD") found.add("amd.com/gpu", count);
    if (maker == "Habana") found.add("habana.ai/gaudi", count);
  }
  for (const Field& device : type["NeuronInfo"]["NeuronDevices"].items()) {
    const std::int64_t count = device["Count"].integer();
    found.add("aws.amazon.com/neuron", count);
    found.add("aws.amazon.com/neuroncore", count * device["CoreInfo"]["Count"].integer());
  }
  return found;
}

Hardware read_hardware(Field type) {
  const Field network = type["NetworkInfo"];
  Hardware hardware{
      .name = type["InstanceType"].string(),
      .bare_metal = type["BareMetal"].boolean(),
      .vcpus = type["VCpuInfo"]["DefaultVCpus"].integer(),
      .memory_mib = type["MemoryInfo"]["SizeInMiB"].integer(),
      .instance_store_gb = type["InstanceStorageInfo"]["TotalSizeInGB"].integer(),
      .network_cards = std::ssize(network["NetworkCards"].items()),
      .addresses_per_interface = network["Ipv4AddressesPerInterface"].integer(),
      .branch_interfaces = type["Extra"]["BranchInterfaces"].integer(),
      .efa_interfaces = network["EfaInfo"]["MaximumEfaInterfaces"].integer(),
      .accelerators = read_accelerators(type),
      .placement_strategies = type["PlacementGroupInfo"]["SupportedStrategies"].strings(),
      .zone_letters = type["Extra"]["Zones"].string(),
  };
  for (const std::string& name : type["ProcessorInfo"]["SupportedArchitectures"].strings()) {
    if (name != "i386") hardware.architecture = name;
  }
  for (const Field& card : network["NetworkCards"].items()) {
    if (card["NetworkCardIndex"].integer() == network["DefaultNetworkCardIndex"].integer()) {
      hardware.interfaces = card["MaximumNetworkInterfaces"].integer();
    }
  }
  if (const Field price = type["Extra"]["OnDemandPrice"]) hardware.on_demand_price = price.number();
  return hardware;
}

// 60% off, as `tenon plan` assumes. Each pool strays from that by up to `spread`, as real ones do.
void estimate_spot_prices(Hardware& type, double spread) {
  for (std::size_t i = 0; i < zones.size(); ++i) {
    if (!type.on_demand_price || !type.offered_in(zones[i])) continue;
    const double share = 0.4 + spread * (2 * stable_fraction(type.name + zones[i].name.back()) - 1);
    type.spot_prices[i] = std::round(*type.on_demand_price * share * 1e6) / 1e6;
  }
}

Catalog read_catalog(Field root, const api::PriceList* prices) {
  Catalog catalog;
  std::vector<Field> all = root["InstanceTypes"].items();
  std::ranges::sort(all, {}, [](const Field& type) { return type["InstanceType"].view(); });
  for (const Field& entry : all) {
    Hardware type = read_hardware(entry);
    if (prices != nullptr) {
      const auto listed = prices->types.find(type.name);
      if (listed == prices->types.end()) continue;
      type.zone_letters = "abcdef";
      type.on_demand_price = listed->second.on_demand_micros / 1e6;
      if (const auto spot = listed->second.spot_micros) type.spot_prices.fill(*spot / 1e6);
    }
    const bool sold_as_spot =
        std::ranges::contains(entry["SupportedUsageClasses"].strings(), "spot");
    if (sold_as_spot && (prices == nullptr || !prices->has_spot_column)) {
      estimate_spot_prices(type, prices == nullptr ? 0.05 : 0);
    }
    catalog.descriptions.push_back(std::move(to_wire(entry).as_object()));
    catalog.types.emplace(entry["InstanceType"].string(), std::move(type));
  }
  return catalog;
}

std::shared_ptr<const Catalog> load(const api::PriceList* prices) {
  const auto read = [&](Field root) { return read_catalog(root, prices); };
  return std::make_shared<Catalog>(read_json(embedded::sandbox_instance_types(), read).value());
}

}  // namespace

const Zone* find_zone(std::string_view name_or_id) {
  const auto* const found = std::ranges::find_if(
      zones, [&](const Zone& zone) { return zone.name == name_or_id || zone.id == name_or_id; });
  return found == zones.end() ? nullptr : found;
}

const Hardware* Catalog::find(std::string_view name) const {
  const auto found = types.find(name);
  return found == types.end() ? nullptr : &found->second;
}

std::shared_ptr<const Catalog> built_in_catalog() {
  static const std::shared_ptr<const Catalog> catalog = load(nullptr);
  return catalog;
}

Result<std::shared_ptr<const Catalog>> priced_catalog(const api::PriceList& prices) {
  auto catalog = load(&prices);
  if (catalog->types.empty()) {
    return fail(ErrorKind::invalid,
                "it lists no known instance type; `tenon catalog` shows their names");
  }
  return catalog;
}

}  // namespace tenon::sandbox
