#include "aws/region_types.hpp"

#include <cmath>

namespace tenon::embedded {
std::string_view instance_types();
}

namespace tenon::aws {

RegionTypes built_in_types(std::string_view region) {
  const auto read = [region](Field root) {
    const bool estimated = root["Region"].view() != region;
    return root["InstanceTypes"].each([estimated](Field entry) {
      const Field extra = entry["Extra"];
      RegionType type{.hardware = read_hardware(entry)};
      type.hardware.branch_interfaces = extra["BranchInterfaces"].integer();
      type.hardware.network_mbps = extra["BandwidthMbps"].integer(type.hardware.network_mbps);
      if (const Field price = extra["OnDemandPrice"]) {
        type.on_demand = {std::llround(price.number() * 1e6), estimated};
      }
      return type;
    });
  };
  return read_json(embedded::instance_types(), read).value();
}

std::string built_in_prices_date() {
  // The first line opens the list of types and has all else, which saves parsing them.
  const std::string_view file = embedded::instance_types();
  const std::string head = fmt::format("{}]}}", file.substr(0, file.find('\n')));
  return read_json(head, [](Field root) { return root["PricesAsOf"].string(); }).value();
}

}  // namespace tenon::aws
