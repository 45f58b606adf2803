#pragma once

#include <string>
#include <string_view>

namespace tenon::aws {

enum class Service { ec2, iam, sts, ssm, pricing, sqs, eks, zonal_shift };

struct ServiceTraits {
  std::string_view name;      // In signatures and IAM actions.
  std::string_view variable;  // Overrides the endpoint.
  std::string_view version;   // Of a service that takes a `Query`.
  std::string_view target;    // Of a service that takes JSON: what comes before the action.
  std::string_view json_version;
};

[[nodiscard]] const ServiceTraits& traits_of(Service service);

struct Endpoint {
  std::string url;  // With no slash at the end.
  std::string signing_region;

  bool operator==(const Endpoint&) const = default;
};

// Whether it has the form of `us-east-1`, which a zone's name has not.
[[nodiscard]] bool is_region_name(std::string_view text);

// AWS's own endpoint, in whichever partition the region is.
[[nodiscard]] Endpoint public_endpoint(Service service, std::string_view region, bool fips);

// The same, under AWS_ENDPOINT_URL[_<SERVICE>], then the cluster's own, and AWS_USE_FIPS_ENDPOINT.
[[nodiscard]] Endpoint endpoint_of(Service service, std::string_view region,
                                   std::string_view clusters_url = {});

}  // namespace tenon::aws
