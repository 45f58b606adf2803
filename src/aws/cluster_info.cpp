#include "aws/cluster_info.hpp"

#include "base/text.hpp"

namespace tenon::aws {
namespace {

std::unexpected<Error> unresolved(Error error, std::string_view what, std::string_view setting,
                                  std::string_view reason) {
  const bool passing = error.kind == ErrorKind::unreachable || error.kind == ErrorKind::throttled;
  return std::unexpected(
      Error{passing ? error.kind : ErrorKind::invalid,
            fmt::format("the cluster's {} is not known ({}); you can set it with {}", what,
                        error.message, setting),
            std::string(reason)});
}

}  // namespace

ClusterInfo::ClusterInfo(Context& context)
    : context_(context),
      eks_(context.loop, 5min, [this] { return describe(); }),
      minor_version_(context.loop, 5min, [this] { return load_minor_version(); }),
      service_cidr_(context.loop, 12h, [this] { return load_service_cidr(); }),
      dns_ip_(context.loop, 5min, [this] { return load_dns_ip(); }) {}

Task<Result<ClusterInfo::EksCluster>> ClusterInfo::describe() {
  const std::string path = "/clusters/" + url_encode(context_.settings.cluster_name);
  co_return read_reply(
      co_await context_.aws.get(Service::eks, "DescribeCluster", path), [](Field root) {
        const Field cluster = root["cluster"].required();
        const Field network = cluster["kubernetesNetworkConfig"];
        return EksCluster{cluster["arn"].string(), cluster["endpoint"].string(),
                          cluster["version"].string(),
                          network["serviceIpv4Cidr"].string(network["serviceIpv6Cidr"].view())};
      });
}

Task<Result<std::string>> ClusterInfo::arn() {
  co_return (co_await eks_.get()).transform([](const EksCluster& eks) { return eks.arn; });
}

Task<Result<std::int64_t>> ClusterInfo::load_minor_version() {
  Result<std::string> version;
  if (context_.settings.eks_control_plane) {
    version = (co_await eks_.get()).transform([](const EksCluster& eks) { return eks.version; });
  }
  if (!context_.settings.eks_control_plane || (!version && is_forbidden(version.error()))) {
    kube::Client::Request request{.path = "/version"};
    version = read_reply(co_await context_.kube.send(std::move(request)),
                         [](Field root) { return root["minor"].string(); });
  }
  if (!version) co_return fail("reading the Kubernetes version", version.error());
  // `1.34` from EKS; `34` or `34+` from the API server.
  const std::string_view minor = std::string_view(*version).substr(version->find('.') + 1);
  if (const auto number = parse_integer(minor.substr(0, minor.find_first_not_of("0123456789")))) {
    co_return *number;
  }
  co_return fail(ErrorKind::failed, "{:?} is not a Kubernetes version", *version);
}

Task<Result<std::string>> ClusterInfo::load_service_cidr() {
  if (!context_.settings.cluster_service_cidr.empty()) {
    co_return context_.settings.cluster_service_cidr;
  }
  const Result<EksCluster> eks = co_await eks_.get();
  if (eks && !eks->service_cidr.empty()) co_return eks->service_cidr;
  // From 1.33, the cluster knows.
  constexpr api::Kind kind{"networking.k8s.io/v1", "ServiceCIDR", "servicecidrs"};
  const api::ObjectKey key{.name = "kubernetes"};
  const auto ranges = read_reply(co_await context_.kube.get(kind, key),
                                 [](Field root) { return root["spec"]["cidrs"].strings(); });
  if (ranges && !ranges->empty()) co_return ranges->front();
  co_return std::unexpected(eks ? Error{.message = "EKS reports none"} : eks.error());
}

// Empty where there is no such Service, as on OpenShift, or we may not read it.
Task<Result<std::string>> ClusterInfo::load_dns_ip() {
  constexpr api::Kind kind{"v1", "Service", "services"};
  const api::ObjectKey key{"kube-system", "kube-dns"};
  const Result<std::string> reply = co_await context_.kube.get(kind, key);
  if (failed_with(reply, ErrorKind::not_found) || failed_as(reply, "403")) co_return "";
  co_return read_reply(reply, [](Field root) {
    const std::string address = root["spec"]["clusterIP"].string();
    return address == "None" ? "" : address;
  });
}

Task<Result<ClusterAddress>> ClusterInfo::address_for(Family family) {
  const Settings& settings = context_.settings;
  ClusterAddress address{settings.cluster_name, settings.cluster_endpoint, context_.ca_bundle()};
  if (family == Family::al2023) {
    const Result<std::string> cidr = co_await service_cidr_.get();
    if (!cidr) {
      co_return unresolved(cidr.error(), "service CIDR", "CLUSTER_SERVICE_CIDR",
                           "ClusterCIDRResolutionFailed");
    }
    address.service_cidr = *cidr;
  }
  if (address.endpoint.empty() && family != Family::custom) {
    const Result<EksCluster> eks = co_await eks_.get();
    if (!eks) {
      co_return unresolved(eks.error(), "endpoint", "CLUSTER_ENDPOINT",
                           "ClusterEndpointResolutionFailed");
    }
    address.endpoint = eks->endpoint;
  }
  const Result<std::string> dns_ip = co_await dns_ip_.get();
  if (!dns_ip) {
    co_return std::unexpected(Error{ErrorKind::unreachable,
                                    "reading kube-system/kube-dns: " + dns_ip.error().message,
                                    "ClusterDNSResolutionFailed"});
  }
  address.dns_ip = *dns_ip;
  co_return address;
}

}  // namespace tenon::aws
