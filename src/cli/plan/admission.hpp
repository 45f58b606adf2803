#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include "api/pod_shape.hpp"
#include "cli/plan/inventory.hpp"

namespace tenon::cli {

// What the API server does to a new pod before kube-scheduler sees it.
class Admission {
 public:
  Admission(const Inventory& inventory, Notes& notes);

  // The shape of a pod that is created from `pod`, a Pod or a template, with `labels` added. Its
  // ephemeral volumes are left to the caller, since they are named after each pod. Throws
  // `FieldError`.
  [[nodiscard]] api::PodShape admit(Field pod, const std::string& ns,
                                    const api::Labels& labels = {}) const;

 private:
  void set_priority(Field spec, api::PodShape& shape) const;

  Notes& notes_;
  std::map<std::string, api::Resources> default_requests_;  // For a container, by namespace.
  std::map<std::string, std::int32_t> priorities_;          // The default class's is under "".
};

}  // namespace tenon::cli
