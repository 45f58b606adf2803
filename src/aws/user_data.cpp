#include "aws/user_data.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "aws/keys.hpp"
#include "aws/mime.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace tenon::aws {
namespace {

constexpr std::string_view shell_type = "text/x-shellscript; charset=\"us-ascii\"";
constexpr std::string_view node_config_type = "application/node.eks.aws";

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (std::size_t at = text.find(from); at != std::string::npos;
       at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

std::string shell_quote(std::string text) {
  return fmt::format("'{}'", replace_all(std::move(text), "'", R"('\'')"));
}

// PowerShell also ends a string at a typographic quote.
std::string powershell_quote(std::string text) {
  for (const std::string_view quote : {"'", "\u2018", "\u2019", "\u201A", "\u201B"}) {
    text = replace_all(std::move(text), quote, fmt::format("{0}{0}", quote));
  }
  return fmt::format("'{}'", text);
}

std::string join_pairs(const api::Labels& pairs, char between) {
  std::string text;
  for (const auto& [key, value] : pairs) {
    text += fmt::format("{}{}{}{}", text.empty() ? "" : ",", key, between, value);
  }
  return text;
}

std::string kubelet_flags(const Kubelet& kubelet, const Bootstrap& bootstrap) {
  std::vector<std::string> flags;
  const auto list = [&](std::string_view flag, const std::string& items) {
    if (!items.empty()) flags.push_back(fmt::format("--{}=\"{}\"", flag, items));
  };
  const auto scalar = [&](std::string_view flag, const auto& value) {
    if (value) flags.push_back(fmt::format("--{}={}", flag, *value));
  };
  std::vector<std::string> taints;
  for (const api::Taint& taint : bootstrap.taints) taints.push_back(api::describe(taint));
  list("node-labels", join_pairs(bootstrap.labels, '='));
  list("register-with-taints", fmt::to_string(fmt::join(taints, ",")));
  scalar("max-pods", std::optional(kubelet.max_pods.value_or(bootstrap.max_pods)));
  scalar("pods-per-core", kubelet.pods_per_core);
  list("system-reserved", join_pairs(kubelet.system_reserved, '='));
  list("kube-reserved", join_pairs(kubelet.kube_reserved, '='));
  list("eviction-hard", join_pairs(kubelet.eviction_hard, '<'));
  list("eviction-soft", join_pairs(kubelet.eviction_soft, '<'));
  list("eviction-soft-grace-period", join_pairs(kubelet.eviction_soft_grace_period, '='));
  scalar("eviction-max-pod-grace-period", kubelet.eviction_max_pod_grace_period);
  scalar("image-gc-high-threshold", kubelet.image_gc_high_percent);
  scalar("image-gc-low-threshold", kubelet.image_gc_low_percent);
  scalar("cpu-cfs-quota", kubelet.cpu_cfs_quota);
  return fmt::to_string(fmt::join(flags, " "));
}

json::Object kubelet_config(const Kubelet& kubelet, const Bootstrap& bootstrap) {
  json::Object config;
  const auto map = [&](std::string_view key, const api::Labels& values) {
    if (!values.empty()) config[key] = api::to_json(values);
  };
  const auto scalar = [&](std::string_view key, const auto& value) {
    if (value) config[key] = *value;
  };
  if (const auto servers = bootstrap.dns_servers(kubelet); !servers.empty()) {
    config["clusterDNS"] = json::Array(servers.begin(), servers.end());
  }
  config["maxPods"] = kubelet.max_pods.value_or(bootstrap.max_pods);
  scalar("podsPerCore", kubelet.pods_per_core);
  map("systemReserved", kubelet.system_reserved);
  map("kubeReserved", kubelet.kube_reserved);
  map("evictionHard", kubelet.eviction_hard);
  map("evictionSoft", kubelet.eviction_soft);
  map("evictionSoftGracePeriod", kubelet.eviction_soft_grace_period);
  scalar("evictionMaxPodGracePeriod", kubelet.eviction_max_pod_grace_period);
  scalar("imageGCHighThresholdPercent", kubelet.image_gc_high_percent);
  scalar("imageGCLowThresholdPercent", kubelet.image_gc_low_percent);
  scalar("cpuCFSQuota", kubelet.cpu_cfs_quota);
  config["registerWithTaints"] = api::to_json(bootstrap.taints);
  return config;
}

// Values are written as JSON, which is YAML whose strings stay strings.
MimePart node_config(const ClassSpec& spec, const Bootstrap& bootstrap) {
  const ClusterAddress& cluster = bootstrap.cluster;
  const json::Object address{{"name", cluster.name},
                             {"apiServerEndpoint", cluster.endpoint},
                             {"certificateAuthority", cluster.ca_bundle},
                             {"cidr", cluster.service_cidr}};
  const std::string labels = fmt::format("--node-labels=\"{}\"", join_pairs(bootstrap.labels, '='));
  return mime_part(
      node_config_type,
      fmt::format("apiVersion: node.eks.aws/v1alpha1\nkind: NodeConfig\nspec:\n  cluster: {}\n"
                  "  kubelet:\n    config: {}\n    flags: [{}]\n{}",
                  json::text(address), json::text(kubelet_config(spec.kubelet, bootstrap)),
                  json::text(json::Value(labels)),
                  spec.raid0 ? "  instance:\n    localStorage:\n      strategy: RAID0\n" : ""));
}

MimePart bootstrap_script(const ClassSpec& spec, const Bootstrap& bootstrap) {
  const ClusterAddress& cluster = bootstrap.cluster;
  std::vector words{"/etc/eks/bootstrap.sh " + shell_quote(cluster.name),
                    "--apiserver-endpoint " + shell_quote(cluster.endpoint)};
  if (!cluster.ca_bundle.empty()) {
    words.push_back("--b64-cluster-ca " + shell_quote(cluster.ca_bundle));
  }
  if (const auto servers = bootstrap.dns_servers(spec.kubelet); !servers.empty()) {
    if (servers.front().contains(':')) words.emplace_back("--ip-family ipv6");
    words.push_back("--dns-cluster-ip " + shell_quote(servers.front()));
  }
  words.emplace_back("--use-max-pods false");
  words.push_back("--kubelet-extra-args " + shell_quote(kubelet_flags(spec.kubelet, bootstrap)));
  if (spec.raid0) words.emplace_back("--local-disks raid0");
  return mime_part(shell_type,
                   fmt::format("#!/bin/bash -xe\n"
                               "exec > >(tee /var/log/user-data.log /dev/console) 2>&1\n{}\n",
                               fmt::join(words, " \\\n")));
}

std::string_view type_of_plain_text(std::string_view text, Family family) {
  if (text.starts_with("#cloud-config")) return "text/cloud-config";
  if (family != Family::al2023 || text.starts_with("#!")) return shell_type;
  const auto documents = parse_yaml(text);
  // A NodeConfig with a slip in it must be reported, not run as a script.
  const bool node_config = documents
                               ? !documents->empty() && documents->front().json.starts_with('{')
                               : text.contains("NodeConfig");
  return node_config ? node_config_type : shell_type;
}

Result<std::string> amazon_linux(const ClassSpec& spec, const Bootstrap& bootstrap) {
  const std::string own = replace_all(spec.user_data, "\r", "");
  Result<std::vector<MimePart>> parts;
  if (looks_like_mime(own)) {
    parts = parse_mime(own);
    if (!parts) return std::unexpected(parts.error());
  } else if (!trim(own).empty()) {
    parts->push_back(mime_part(type_of_plain_text(own, spec.family), own));
  }
  for (const MimePart& part : *parts) {
    if (!part.header("Content-Type").starts_with(node_config_type) ||
        lower_case(part.header("Content-Transfer-Encoding")) == "base64") {
      continue;
    }
    if (const auto yaml = parse_yaml(part.body); !yaml) {
      // What follows the line number may quote the text, which may be a secret.
      const std::string_view cause = yaml.error().message;
      return fail(ErrorKind::invalid, "its NodeConfig is not valid YAML; mend {}",
                  cause.substr(0, cause.find(':')));
    }
  }
  // Last, so that its values win.
  parts->push_back(spec.family == Family::al2 ? bootstrap_script(spec, bootstrap)
                                              : node_config(spec, bootstrap));
  return write_mime(*parts);
}

std::string windows(const ClassSpec& spec, const Bootstrap& bootstrap) {
  const ClusterAddress& cluster = bootstrap.cluster;
  std::string call = R"(& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1")";
  const auto pass = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) call += fmt::format(" -{} {}", name, powershell_quote(value));
  };
  pass("EKSClusterName", cluster.name);
  pass("APIServerEndpoint", cluster.endpoint);
  pass("Base64ClusterCA", cluster.ca_bundle);
  pass("KubeletExtraArgs", kubelet_flags(spec.kubelet, bootstrap));
  if (const auto servers = bootstrap.dns_servers(spec.kubelet); !servers.empty()) {
    pass("DNSClusterIP", servers.front());
  }
  const std::string own =
      replace_all(replace_all(spec.user_data, "<powershell>", ""), "</powershell>", "");
  return fmt::format("<powershell>\n{}{}{}\n</powershell>", own, own.empty() ? "" : "\n", call);
}

Result<std::string> unchanged(const std::string& text) {
  if (!trim(text).starts_with('{')) return text;
  return read_json(text, [&](Field) { return text; }).transform_error([](Error error) {
    return fail("it starts as JSON but does not parse", std::move(error)).error();
  });
}

// Kubelet flags pass through scripts that split and expand them, which no quoting of ours survives.
// Kubernetes' own syntax has nothing that they would act on.
Result<> check_syntax(const Bootstrap& bootstrap) {
  const auto valid = [](std::string_view key, std::string_view value) {
    return api::is_qualified_name(key) && api::is_label_value(value);
  };
  for (const auto& [key, value] : bootstrap.labels) {
    if (valid(key, value)) continue;
    return fail(ErrorKind::invalid, "{:?}: {:?} is not a valid label", key, value);
  }
  for (const api::Taint& taint : bootstrap.taints) {
    if (valid(taint.key, taint.value)) continue;
    return fail(ErrorKind::invalid, "{:?} is not a valid taint", api::describe(taint));
  }
  return {};
}

Result<std::string> merge(const NodeClass& node_class, const Bootstrap& bootstrap) {
  const ClassSpec& spec = node_class.spec;
  if (spec.family == Family::custom) return unchanged(spec.user_data);
  if (spec.family == Family::bottlerocket) return bottlerocket_settings(node_class, bootstrap);
  if (traits_of(spec.family).windows()) return windows(spec, bootstrap);
  return amazon_linux(spec, bootstrap);
}

// A kubelet may not give itself such labels; they reach the Node when it is registered.
bool is_kubernetes_key(std::string_view key) {
  const std::string domain = fmt::format(".{}", key.substr(0, key.find('/') + 1));
  return domain.ends_with(".kubernetes.io/") || domain.ends_with(".k8s.io/");
}

}  // namespace

std::vector<std::string> Bootstrap::dns_servers(const Kubelet& kubelet) const {
  if (!kubelet.cluster_dns.empty() || cluster.dns_ip.empty()) return kubelet.cluster_dns;
  return {cluster.dns_ip};
}

api::Labels boot_labels(const api::NodeClaim& claim, std::string_view capacity_type) {
  api::Labels labels;
  for (const auto& [key, value] : claim.meta.labels) {
    if (!is_kubernetes_key(key)) api::put(labels, key, value);
  }
  api::put(labels, label::capacity_type, capacity_type);
  api::put(labels, label::do_not_sync_taints, "true");
  return labels;
}

std::vector<api::Taint> boot_taints(const api::NodeClaim& claim) {
  std::vector<api::Taint> taints;
  const auto add = [&](const api::Taint& taint) {
    if (!api::has_taint(taints, taint)) taints.push_back({taint.key, taint.value, taint.effect});
  };
  std::ranges::for_each(claim.spec.taints, add);
  std::ranges::for_each(claim.spec.startup_taints, add);
  add(api::unregistered_taint());
  return taints;
}

Result<std::string> render_user_data(const NodeClass& node_class, const Bootstrap& bootstrap) {
  if (const Result<> valid = check_syntax(bootstrap); !valid) {
    return std::unexpected(Error{ErrorKind::invalid, valid.error().message, "InvalidLabelOrTaint"});
  }
  Result<std::string> text = merge(node_class, bootstrap);
  if (!text) {
    return std::unexpected(
        Error{ErrorKind::invalid, "spec.userData: " + text.error().message, "UserDataParseFailed"});
  }
  if (text->size() <= user_data_limit) return text;
  return std::unexpected(Error{
      ErrorKind::invalid,
      fmt::format("the user data comes to {} bytes, {} of them from spec.userData, and EC2 takes "
                  "{}; move large scripts into the image, or fetch them at boot",
                  text->size(), node_class.spec.user_data.size(), user_data_limit),
      "UserDataSizeLimitExceeded"});
}

}  // namespace tenon::aws
