#pragma once

#include <optional>
#include <set>
#include <string>

#include "aws/catalogs.hpp"
#include "aws/instances.hpp"

namespace tenon::aws {

// Finds the instances that Karpenter had launched, but not yet recorded, when it stopped. Nothing
// ties such an instance to its claim, so it is matched by its tags, its age and its type.
class Adopter {
 public:
  Adopter(Context& context, Catalogs& catalogs, Instances& instances)
      : context_(context), catalogs_(catalogs), instances_(instances), listing_(context.loop) {}

  // Notes the claims that may have one. Call it when this process begins to lead.
  void start();
  [[nodiscard]] bool may_have_instance(const api::NodeClaim& claim) const {
    return in_doubt_.contains(claim.meta.uid);
  }
  // Gives each instance once, and none only after EC2's lists have had time to catch up.
  Task<Result<std::optional<Instance>>> find(api::ClaimPtr claim);

 private:
  Task<> list();
  [[nodiscard]] bool suits(const Instance& instance, const api::NodeClaim& claim,
                           const api::Catalog& catalog) const;

  Context& context_;
  Catalogs& catalogs_;
  Instances& instances_;
  std::set<std::string> in_doubt_;  // Claim UIDs.
  std::set<std::string> given_;     // Instance ids.
  Instant began_;
  Instant listed_at_;
  Result<std::vector<Instance>> listed_;
  Scope listing_;
};

}  // namespace tenon::aws
