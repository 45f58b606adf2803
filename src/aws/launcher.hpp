#pragma once

#include <map>
#include <memory>
#include <set>

#include "aws/fleets.hpp"
#include "aws/takeover/adopter.hpp"

namespace tenon::aws {

// Gives each claim at most one instance.
//
// Claims with the same order share one CreateFleet call. Before it is sent, its ClientToken is
// stored on each of them, and the instances are tagged with it. A claim that holds a token takes
// one of that token's instances that no other claim has, and moves on to a new token only once the
// whole outcome of the old one is known. If the reply was lost, by this process or with an earlier
// one, the instances are looked up by their tag and the call is sent again: any reply to a token is
// its whole outcome. Where EC2 refuses the repeat because the request can no longer be made as it
// was, only the lookup is left; if that shows nothing for minutes, the claim is given up.
class Launcher {
 public:
  Launcher(Context& context, Catalogs& catalogs, Fleets& fleets, Instances& instances);

  void start() { adopter_.start(); }
  Task<Result<control::Launched>> launch(api::ClaimPtr claim);

 private:
  // One token's call.
  struct Attempt {
    std::string token;
    std::string class_hash;
    std::string profile;
    std::optional<FleetRequest> request;  // As it was sent, while the outcome is in doubt.
    std::size_t count = 0;
    std::vector<Instance> spare;
    std::set<std::string> seen;  // Ids that are or were spare, or are dead.
    Error error;
    bool settled = false;  // `seen` has all its instances.
    bool busy = false;
    std::optional<Instant> probed_at;
    std::optional<Instant> refused_since;
    Loop::Timer expiry;
  };
  using AttemptPtr = std::shared_ptr<Attempt>;

  struct Given {
    Instance instance;
    std::string class_hash;
    std::string profile;
  };

  struct Request {
    api::ClaimPtr claim;
    Order order;
  };

  [[nodiscard]] api::ClaimPtr newest(const api::ClaimPtr& claim) const;
  [[nodiscard]] Result<Order> order_for(const api::NodeClaim& claim);
  // With the NodeOverlays of the claim's pool.
  [[nodiscard]] Result<CatalogPtr> catalog_for(const api::NodeClaim& claim,
                                               const ClassPtr& node_class);
  [[nodiscard]] AttemptPtr attempt_of(const api::NodeClaim& claim);
  AttemptPtr track(std::string token, std::string class_hash, std::string profile);

  Task<Result<>> adopt(api::ClaimPtr claim);
  Task<Result<>> obtain(api::ClaimPtr claim);
  Task<std::vector<Result<>>> launch_batch(std::vector<Request> batch);
  Task<Result<>> store(api::ClaimPtr claim, AttemptPtr attempt);
  Task<> send(AttemptPtr attempt, bool first_time);
  Task<> recover(AttemptPtr attempt, api::ClaimPtr claim);
  Task<Result<>> rebuild_request(AttemptPtr attempt, api::ClaimPtr claim);
  void add_spares(Attempt& attempt, const std::vector<Instance>& instances);
  bool take(Attempt& attempt, const api::NodeClaim& claim, bool check_fit);
  Task<Result<control::Launched>> report(api::ClaimPtr claim, Given given);

  Context& context_;
  Catalogs& catalogs_;
  Fleets& fleets_;
  Instances& instances_;
  Adopter adopter_{context_, catalogs_, instances_};
  std::map<std::string, AttemptPtr> attempts_;
  std::map<std::string, Given> given_;  // By claim UID, until the claim's status shows it.
  std::set<std::string> in_batch_;      // Claim UIDs.
  Signal progress_;
  Batcher<Request, Result<>> batches_;
  Scope recoveries_;
};

}  // namespace tenon::aws
