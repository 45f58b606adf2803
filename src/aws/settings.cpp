#include "aws/settings.hpp"

#include "base/text.hpp"

namespace tenon::aws {

void add_flags(Flags& flags, Settings& settings) {
  flags.add("--cluster-name", settings.cluster_name, "The cluster's name in AWS (required)");
  flags.add("--cluster-endpoint", settings.cluster_endpoint,
            "The API server's URL for nodes; EKS is asked if it is unset");
  flags.add("--cluster-ca-bundle", settings.cluster_ca_bundle,
            "The API server's CA for nodes, in base64; the controller's own if it is unset");
  flags.add("--cluster-service-cidr", settings.cluster_service_cidr,
            "The range of Service addresses, which AL2023 needs; discovered if it is unset");
  flags.add("--eks-control-plane", settings.eks_control_plane,
            "Take the Kubernetes version from EKS, not from the API server");
  flags.add("--isolated-vpc", settings.isolated_vpc,
            "Do not call the Pricing API or clean up instance profiles");
  flags.add("--vm-memory-overhead-percent", settings.overheads.vm_memory_fraction,
            "The fraction of an instance's memory that its node is expected not to see");
  flags.add("--reserved-enis", settings.overheads.reserved_enis,
            "Network interfaces on each node that hold no pods");
  flags.add("--interruption-queue", settings.interruption_queue,
            "The name of the SQS queue with Spot warnings and health events");
  flags.add("--disable-dry-run", settings.disable_dry_run,
            "Do not try out each EC2NodeClass with dry runs");
  flags.add("--enable-zonal-shift", settings.zonal_shift,
            "Keep out of zones that Application Recovery Controller has shifted away from");
  flags.add("--name-instances-by-pool", settings.name_instances_by_pool,
            "Launch with Name=karpenter.sh/nodepool/<pool>, which some IAM policies need");
  flags.add("--ami-refresh-interval", settings.image_refresh_interval,
            "How often images are looked up");
  flags.add("--subnet-refresh-interval", settings.subnet_refresh_interval,
            "How often subnets are looked up");
}

Result<> check(const Settings& settings) {
  const std::string& endpoint = settings.cluster_endpoint;
  const double fraction = settings.overheads.vm_memory_fraction;
  const std::pair<bool, std::string_view> rules[] = {
      {!settings.cluster_name.empty(),
       "the cluster's name is not set; pass --cluster-name or set CLUSTER_NAME"},
      {endpoint.empty() || (endpoint.starts_with("http") && endpoint.contains("://") &&
                            !endpoint.ends_with("://") && !endpoint.contains(' ')),
       "--cluster-endpoint (CLUSTER_ENDPOINT) must be a URL that starts with https://"},
      {base64_decode(settings.cluster_ca_bundle).has_value(),
       "--cluster-ca-bundle (CLUSTER_CA_BUNDLE) must be base64; encode it with `base64 -w0`"},
      {settings.cluster_service_cidr.empty() || settings.cluster_service_cidr.contains('/'),
       "--cluster-service-cidr (CLUSTER_SERVICE_CIDR) must be a range such as 10.100.0.0/16"},
      {fraction >= 0 && fraction < 1,
       "--vm-memory-overhead-percent (VM_MEMORY_OVERHEAD_PERCENT) is a fraction from 0 to below "
       "1; for 7.5% write 0.075"},
      {settings.overheads.reserved_enis >= 0, "--reserved-enis (RESERVED_ENIS) must be 0 or more"},
      {settings.image_refresh_interval >= 1min,
       "--ami-refresh-interval (AMI_REFRESH_INTERVAL) must be 1m or more"},
      {settings.subnet_refresh_interval >= 1min,
       "--subnet-refresh-interval (SUBNET_REFRESH_INTERVAL) must be 1m or more"},
  };
  for (const auto& [holds, problem] : rules) {
    if (!holds) return fail(ErrorKind::invalid, "{}", problem);
  }
  return {};
}

}  // namespace tenon::aws
