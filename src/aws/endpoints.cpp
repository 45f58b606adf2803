#include "aws/endpoints.hpp"

#include <algorithm>
#include <array>

#include "base/file.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

constexpr auto services = std::to_array<ServiceTraits>({
    {"ec2", "AWS_ENDPOINT_URL_EC2", "2016-11-15"},
    {"iam", "AWS_ENDPOINT_URL_IAM", "2010-05-08"},
    {"sts", "AWS_ENDPOINT_URL_STS", "2011-06-15"},
    {"ssm", "AWS_ENDPOINT_URL_SSM", "", "AmazonSSM", "1.1"},
    {"pricing", "AWS_ENDPOINT_URL_PRICING", "", "AWSPriceListService", "1.1"},
    {"sqs", "AWS_ENDPOINT_URL_SQS", "", "AmazonSQS", "1.0"},
    {"eks", "AWS_ENDPOINT_URL_EKS"},
    {"arc-zonal-shift", "AWS_ENDPOINT_URL_ARC_ZONAL_SHIFT"},
});

struct Partition {
  std::string_view region_prefix;
  std::string_view domain;
  std::string_view iam_region;
  std::string_view pricing_region;
  std::string_view iam_label;  // Between `iam.` and the domain.
};

// The first that matches.
constexpr auto partitions = std::to_array<Partition>({
    {"cn-", "amazonaws.com.cn", "cn-north-1", "cn-northwest-1", "cn-north-1."},
    {"us-gov-", "amazonaws.com", "us-gov-west-1", "us-gov-west-1", "us-gov."},
    {"us-iso-", "c2s.ic.gov", "us-iso-east-1", "us-iso-east-1", "us-iso-east-1."},
    {"us-isob-", "sc2s.sgov.gov", "us-isob-east-1", "us-isob-east-1", "us-isob-east-1."},
    {"us-isof-", "csp.hci.ic.gov", "us-isof-south-1", "us-isof-south-1", "us-isof-south-1."},
    {"eu-isoe-", "cloud.adc-e.uk", "eu-isoe-west-1", "eu-isoe-west-1", "eu-isoe-west-1."},
    {"eusc-", "amazonaws.eu", "eusc-de-east-1", "eusc-de-east-1", "eusc-de-east-1."},
    {"ap-", "amazonaws.com", "us-east-1", "ap-south-1"},
    {"eu-", "amazonaws.com", "us-east-1", "eu-central-1"},
    {"", "amazonaws.com", "us-east-1", "us-east-1"},
});

}  // namespace

const ServiceTraits& traits_of(Service service) { return services[std::to_underlying(service)]; }

bool is_region_name(std::string_view text) {
  return text.contains('-') && text.back() >= '0' && text.back() <= '9' &&
         text.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

Endpoint public_endpoint(Service service, std::string_view region, bool fips) {
  const Partition& partition = *std::ranges::find_if(partitions, [region](const Partition& each) {
    return region.starts_with(each.region_prefix);
  });
  std::string host(traits_of(service).name);
  // Most of GovCloud's ordinary endpoints are its FIPS ones.
  if (fips && (!region.starts_with("us-gov-") || service == Service::zonal_shift)) {
    const bool commercial = partition.iam_label.empty();
    host = service == Service::eks && commercial ? "fips.eks" : host + "-fips";
  }
  if (service == Service::iam) {
    return {fmt::format("https://{}.{}{}", host, partition.iam_label, partition.domain),
            std::string(partition.iam_region)};
  }
  if (service == Service::pricing) {
    host = "api." + host;
    region = partition.pricing_region;
  }
  return {fmt::format("https://{}.{}.{}", host, region, partition.domain), std::string(region)};
}

Endpoint endpoint_of(Service service, std::string_view region, std::string_view clusters_url) {
  const bool fips = lower_case(environment("AWS_USE_FIPS_ENDPOINT").value_or("")) == "true";
  Endpoint endpoint = public_endpoint(service, region, fips);
  if (!clusters_url.empty()) endpoint.url = clusters_url;
  endpoint.url = environment(std::string(traits_of(service).variable).c_str())
                     .value_or(environment("AWS_ENDPOINT_URL").value_or(endpoint.url));
  while (endpoint.url.ends_with('/')) endpoint.url.pop_back();
  return endpoint;
}

}  // namespace tenon::aws
