#pragma once

#include "aws/context.hpp"
#include "aws/user_data.hpp"

namespace tenon::aws {

// Facts about the cluster, from the settings if they are there, else from EKS or Kubernetes. EKS is
// asked only for what is needed, as not every policy allows it and not every cluster is on it.
class ClusterInfo {
 public:
  explicit ClusterInfo(Context& context);

  // 34 for Kubernetes 1.34.
  Task<Result<std::int64_t>> minor_version() { return minor_version_.get(); }
  Task<Result<std::string>> arn();
  // What a node of this family must be told. An error's `code` is the reason for a condition.
  Task<Result<ClusterAddress>> address_for(Family family);

 private:
  struct EksCluster {
    std::string arn, endpoint, version, service_cidr;
  };

  Task<Result<EksCluster>> describe();
  Task<Result<std::int64_t>> load_minor_version();
  Task<Result<std::string>> load_service_cidr();
  Task<Result<std::string>> load_dns_ip();

  Context& context_;
  Cached<EksCluster> eks_;
  Cached<std::int64_t> minor_version_;
  Cached<std::string> service_cidr_;
  Cached<std::string> dns_ip_;
};

}  // namespace tenon::aws
