#pragma once

#include <functional>
#include <optional>

#include "openshift/classes/node_class.hpp"
#include "openshift/platform.hpp"

namespace tenon::openshift {

struct BootData {
  std::string secret;
  std::string user_data;
  std::vector<std::string> images;  // One for each architecture, amd64 first.
};

// What the platform gives to one class. Its errors are for the class's conditions.
struct Supply {
  json::Object defaults;  // Fields of an EC2NodeClass, for where the class has none.
  std::vector<ClusterTag> tags;
  Result<BootData> boot;

  Result<> resolution;  // Of `spec.version`. If that fails, `boot` is what was in use before.
  Result<> skew;
  std::string version;
  std::string release_image;

  Result<> kubelet;  // Whether `spec.kubelet` has a way to the node.
};

// Where boot data and defaults come from, which is what differs between the topologies.
class Source {
 public:
  virtual ~Source() = default;

  // Why it cannot answer now, if that is so.
  [[nodiscard]] virtual std::optional<Error> problem() const = 0;
  // The spec of the class `default`, if this topology has one.
  [[nodiscard]] virtual std::optional<json::Object> default_spec() const = 0;
  // `secret_in_use` is the one that the class has booted from so far. An error means "ask again".
  virtual Task<Result<Supply>> supply(ClassPtr node_class, std::string secret_in_use) = 0;

  std::function<void()> on_change = [] {};
};

// Selects the private subnets and the default security group of a hosted cluster.
[[nodiscard]] json::Object default_selectors(std::string_view cluster_name);

}  // namespace tenon::openshift
