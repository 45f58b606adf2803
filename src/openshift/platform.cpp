#include "openshift/platform.hpp"

#include <array>

#include "api/pod.hpp"
#include "base/file.hpp"
#include "kube/in_cluster.hpp"
#include "openshift/hosted/control_plane.hpp"
#include "runtime/log.hpp"

namespace tenon::openshift {
namespace {

// The first question is asked before the probes listen.
Task<Result<std::string>> ask_briefly(kube::Client& client, std::string path) {
  return client.send({.path = std::move(path), .timeout = 5s, .obey_retry_after = false});
}

Platform read_infrastructure(Field object) {
  const Field status = object["status"];
  const bool external = status["controlPlaneTopology"].view() == "External";
  return read_platform(external ? Topology::guest : Topology::standalone,
                       status["infrastructureName"].required().string(),
                       status["platformStatus"]["aws"]);
}

}  // namespace

std::string_view name_of(Topology topology) {
  constexpr std::array names{"none", "standalone", "guest", "hosted", "operated by HyperShift"};
  return names.at(std::to_underlying(topology));
}

Platform read_platform(Topology topology, std::string name, Field aws) {
  Platform platform{topology, std::move(name), aws["region"].string()};
  for (const Field& tag : aws["resourceTags"].items()) {
    platform.tags.push_back(
        {tag["key"].string(), tag["value"].string(), tag["overridePolicy"].view() == "Allow"});
  }
  for (const Field& endpoint : aws["serviceEndpoints"].items()) {
    api::put(platform.endpoints, endpoint["name"].view(), endpoint["url"].view());
  }
  return platform;
}

Result<std::optional<kube::Config>> management_config(const Settings& settings) {
  if (settings.control_plane_namespace.empty()) return std::nullopt;
  if (settings.management_kubeconfig.empty() && !kube::in_cluster()) {
    return fail(ErrorKind::invalid,
                "outside a pod, --hosted-control-plane-namespace needs --management-kubeconfig");
  }
  Result<kube::Config> config = settings.management_kubeconfig.empty()
                                    ? kube::in_cluster_config()
                                    : kube::load_kubeconfig({settings.management_kubeconfig});
  if (!config) return fail("the management cluster", config.error());
  return std::move(*config);
}

Task<Result<Platform>> ask_cluster(kube::Client& cluster) {
  // Anyone may ask whether a group is served. Asking for the object would be refused on any
  // cluster.
  const std::string group = "/apis/config.openshift.io/v1";
  Result<std::string> reply = co_await ask_briefly(cluster, group);
  if (reply) reply = co_await ask_briefly(cluster, group + "/infrastructures/cluster");
  if (failed_with(reply, ErrorKind::not_found)) co_return Platform{};
  if (!reply) {
    if (reply.error().code == "403") reply.error().message += "; grant the role tenon-openshift";
    co_return std::unexpected(reply.error());
  }
  Result<Platform> platform = read_json(*reply, read_infrastructure);
  const std::optional<std::string> home = environment("SYSTEM_NAMESPACE");
  if (!platform || platform->topology != Topology::guest || !home) co_return platform;

  // HyperShift's operator starts the controller in a namespace of the management cluster.
  reply = co_await ask_briefly(cluster, kube::path_of(api::Namespace::kind, {.name = *home}));
  if (failed_with(reply, ErrorKind::not_found)) {
    platform->topology = Topology::operated;
  } else if (!reply) {
    co_return std::unexpected(reply.error());
  }
  co_return platform;
}

Task<Result<Platform>> ask_control_plane(kube::Client& management, std::string ns) {
  const std::string path = kube::path_of(ControlPlane::kind, {.ns = ns});
  const auto found = (co_await ask_briefly(management, path)).and_then([](const std::string& text) {
    return read_json(text, [](Field list) { return list["items"].each(read_control_plane); });
  });
  if (!found) co_return fail("reading the HostedControlPlane", found.error());
  if (found->size() == 1) co_return found->front().platform;
  co_return fail(ErrorKind::not_found,
                 "namespace {} has {} HostedControlPlanes; give --hosted-control-plane-namespace "
                 "the namespace of one cluster's control plane, such as clusters-demo",
                 ns, found->size());
}

Task<Result<>> fill_in(aws::Settings& aws, Settings settings, Loop& loop, HttpClient& http,
                       kube::Config config) {
  const auto management = management_config(settings);
  if (!management) co_return std::unexpected(management.error());
  kube::Client client(loop, http, management->value_or(config));
  const Result<Platform> platform =
      co_await (*management ? ask_control_plane(client, settings.control_plane_namespace)
                            : ask_cluster(client));
  if (!platform) {
    if (!aws.cluster_name.empty()) co_return {};
    co_return fail(ErrorKind::invalid, "{}. OpenShift would say, but: {}",
                   aws::check(aws).error().message, platform.error().message);
  }
  if (aws.cluster_name.empty()) aws.cluster_name = platform->name;
  if (platform->topology != Topology::none && aws.cluster_name != platform->name) {
    log::error("the cluster's name is not its infrastructure name",
               {ErrorKind::invalid,
                fmt::format("OpenShift knows its instances by the tag kubernetes.io/cluster/{}; "
                            "unset CLUSTER_NAME, which is {}",
                            platform->name, aws.cluster_name)});
  }
  aws.region = platform->region;
  aws.endpoints = platform->endpoints;
  co_return aws::check(aws);
}

}  // namespace tenon::openshift
