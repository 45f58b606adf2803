#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/plan/inventory.hpp"
#include "engine/snapshot.hpp"

namespace tenon::cli {

// Storage as it will be once Kubernetes' controllers have seen the files. Files rarely hold all of
// it, so what is missing is taken to be an EBS volume that follows its pod.
class Volumes {
 public:
  Volumes(const Inventory& inventory, engine::Storage& storage, Notes& notes);

  // Makes the claim from a template, unless the files have it. Throws `FieldError`.
  void create_claim(const api::ObjectKey& key, Field claim_template);
  // Call for each claim of a waiting pod.
  void require_claim(const api::ObjectKey& key);

 private:
  struct FreeVolume {
    std::string name;
    std::string storage_class;
    std::int64_t bytes = 0;
    api::Labels labels;
  };

  void add_volume(const Definition& definition);
  void add_claim(api::PersistentVolumeClaim claim, Field spec);
  [[nodiscard]] std::string take_free_volume(const std::string& storage_class, Field claim_spec);

  engine::Storage& storage_;
  Notes& notes_;
  std::string default_class_;
  std::map<api::ObjectKey, std::string> reserved_volumes_;  // By the claim that they name.
  std::vector<FreeVolume> free_volumes_;
};

}  // namespace tenon::cli
