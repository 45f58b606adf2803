#pragma once

#include <map>
#include <string>

#include "aws/fleets.hpp"

namespace tenon::aws {

inline constexpr std::string_view profile_not_found = "InstanceProfileNotFound";

// Tries a class out, so that a missing permission or broken user data shows before a pod waits.
class Validator {
 public:
  Validator(Context& context, ClusterInfo& cluster, Catalogs& catalogs, Fleets& fleets)
      : context_(context), cluster_(cluster), catalogs_(catalogs), fleets_(fleets) {}

  // The checks that need nothing from AWS.
  [[nodiscard]] Result<> check_spec(const NodeClass& node_class) const;
  // For a class whose status is resolved. `ErrorKind::invalid` is a verdict, with a condition's
  // reason as its code; any other error leaves the question open.
  Task<Result<>> try_out(ClassPtr node_class);
  void forget(const std::string& class_name) { verdicts_.erase(class_name); }

 private:
  struct Verdict {
    std::string about;
    Instant until;
    Result<> outcome;
  };

  [[nodiscard]] Result<Order> probe_order(const ClassPtr& node_class);
  Task<Result<>> dry_run(ClassPtr node_class);
  Task<Result<>> run_instances(FleetRequest request);

  Context& context_;
  ClusterInfo& cluster_;
  Catalogs& catalogs_;
  Fleets& fleets_;
  std::map<std::string, Verdict> verdicts_;
};

}  // namespace tenon::aws
