#pragma once

#include <map>

#include "aws/images.hpp"
#include "aws/profiles.hpp"
#include "aws/validation.hpp"

namespace tenon::aws {

// Works out a class's status.
class ClassResolver {
 public:
  struct Resolution {
    ClassStatus status;
    Result<> trouble;  // The first step that could not be finished, and is worth trying again soon.
  };

  ClassResolver(Context& context, ClusterInfo& cluster, Catalogs& catalogs, Fleets& fleets,
                Profiles& profiles);

  // Every step runs, whatever became of the others. One that fails keeps its last result.
  Task<Resolution> resolve(ClassPtr node_class);
  // Looks up just what catalogues need beyond the stored status, for a process that does not lead.
  Task<Result<>> observe_all();
  void forget(const std::string& class_name);

 private:
  class Draft;
  // The two lookups whose intervals are settings, as of one version of one class.
  struct Memory {
    std::string uid;
    std::int64_t generation = 0;
    std::vector<Image> images;
    Instant images_due;
    std::vector<Subnet> subnets;
    Instant subnets_due;
    Instant observation_due;
  };

  [[nodiscard]] Memory& memory_of(const NodeClass& node_class);
  Task<> resolve_images(Draft& draft, Memory& memory);
  Task<> resolve_subnets(Draft& draft, Memory& memory);
  Task<> resolve_security_groups(Draft& draft);
  Task<> resolve_reservations(Draft& draft);
  Task<> resolve_placement_group(Draft& draft);
  Task<> resolve_profile(Draft& draft);
  Task<> validate(Draft& draft);

  Context& context_;
  Catalogs& catalogs_;
  Profiles& profiles_;
  Images images_;
  Validator validator_;
  std::map<std::string, Memory> memories_;
};

}  // namespace tenon::aws
