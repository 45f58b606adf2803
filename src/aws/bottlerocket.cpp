#include <algorithm>
#include <array>
#include <sstream>

// toml++ asserts on some malformed keys, and under NDEBUG assumes them away, just before it would
// report them.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(expression) static_cast<void>(sizeof(expression))
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include "aws/user_data.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

using Version = std::array<std::int64_t, 3>;

// `1.46.0` or `v1.46.0`
std::optional<Version> parse_version(std::string_view text) {
  const auto numbers = split(text.substr(text.starts_with('v') ? 1 : 0), '.');
  if (numbers.size() != 3) return std::nullopt;
  Version version{};
  for (std::size_t i = 0; i < version.size(); ++i) {
    const auto number = parse_integer(numbers[i]);
    if (!number) return std::nullopt;
    version[i] = *number;
  }
  return version;
}

// From 1.46, `bind` knows by itself which directories belong on the local disks.
bool binds_by_default(const NodeClass& node_class) {
  constexpr Version since{1, 46, 0};
  if (const Result<Alias> alias = parse_alias(node_class.spec.alias())) {
    return alias->version == "latest" || parse_version(alias->version) >= since;
  }
  std::vector<std::string_view> names;
  for (const Term& term : node_class.spec.image_terms) names.push_back(term.name);
  for (const Image& image : node_class.status.images) names.push_back(image.name);
  for (const std::string_view name : names) {
    if (!name.contains("bottlerocket")) continue;
    for (const std::string_view word : split(name, '-')) {
      if (word.starts_with('v') && parse_version(word)) return parse_version(word) >= since;
    }
  }
  return false;
}

// The table under `key`, made if need be; null if something else is there.
toml::table* table_at(toml::table& parent, std::string_view key) {
  return parent.emplace<toml::table>(key).first->second.as_table();
}

toml::table taint_table(const std::vector<api::Taint>& taints) {
  toml::table table;
  for (const api::Taint& taint : taints) {
    table.emplace<toml::array>(taint.key).first->second.as_array()->push_back(
        fmt::format("{}:{}", taint.value, name_of(taint.effect)));
  }
  return table;
}

void set_kubelet(toml::table& settings, const Kubelet& kubelet, const Bootstrap& bootstrap) {
  const auto map = [&](std::string_view key, const api::Labels& values) {
    toml::table table;
    for (const auto& [name, value] : values) table.insert(name, value);
    if (!values.empty()) settings.insert_or_assign(key, std::move(table));
  };
  const auto scalar = [&](std::string_view key, const auto& value) {
    if (value) settings.insert_or_assign(key, *value);
  };
  const auto as_text = [](std::int64_t number) { return fmt::to_string(number); };
  settings.insert_or_assign("cluster-name", bootstrap.cluster.name);
  settings.insert_or_assign("api-server", bootstrap.cluster.endpoint);
  if (!bootstrap.cluster.ca_bundle.empty()) {
    settings.insert_or_assign("cluster-certificate", bootstrap.cluster.ca_bundle);
  }
  settings.insert_or_assign("max-pods", kubelet.max_pods.value_or(bootstrap.max_pods));
  settings.insert_or_assign("node-taints", taint_table(bootstrap.taints));
  if (const auto servers = bootstrap.dns_servers(kubelet); !servers.empty()) {
    settings.insert_or_assign("cluster-dns-ip", servers.front());
  }
  map("system-reserved", kubelet.system_reserved);
  map("kube-reserved", kubelet.kube_reserved);
  map("eviction-hard", kubelet.eviction_hard);
  map("eviction-soft", kubelet.eviction_soft);
  map("eviction-soft-grace-period", kubelet.eviction_soft_grace_period);
  scalar("eviction-max-pod-grace-period", kubelet.eviction_max_pod_grace_period);
  scalar("image-gc-high-threshold-percent", kubelet.image_gc_high_percent.transform(as_text));
  scalar("image-gc-low-threshold-percent", kubelet.image_gc_low_percent.transform(as_text));
  scalar("cpu-cfs-quota-enforced", kubelet.cpu_cfs_quota);
}

toml::table mount_command(const NodeClass& node_class) {
  toml::array bind{"apiclient", "ephemeral-storage", "bind"};
  if (!binds_by_default(node_class)) {
    for (const char* word :
         {"--dirs", "/var/lib/containerd", "/var/lib/kubelet", "/var/log/pods"}) {
      bind.push_back(word);
    }
  }
  return toml::table{
      {"mode", "always"},
      {"essential", true},
      {"commands", toml::array{toml::array{"apiclient", "ephemeral-storage", "init"}, bind}}};
}

}  // namespace

Result<std::string> bottlerocket_settings(const NodeClass& node_class, const Bootstrap& bootstrap) {
  // Each dot in a key is a level of recursion, and toml++ sets no bound to those.
  constexpr std::ptrdiff_t most_dots = 4000;
  if (std::ranges::count(node_class.spec.user_data, '.') > most_dots) {
    return fail(ErrorKind::invalid, "it has over {} dots; nest its keys less deeply", most_dots);
  }
  toml::table own;
  try {
    own = toml::parse(node_class.spec.user_data);
  } catch (const toml::parse_error& error) {
    // The rest of the description quotes the text, which may be a secret.
    const std::string_view cause = error.description();
    return fail(ErrorKind::invalid, "Bottlerocket takes TOML; line {}, column {}: {}",
                error.source().begin.line, error.source().begin.column,
                cause.substr(0, cause.find_first_of(":'")));
  }
  toml::table* const settings = table_at(own, "settings");
  toml::table* const kubernetes = settings != nullptr ? table_at(*settings, "kubernetes") : nullptr;
  toml::table* const labels =
      kubernetes != nullptr ? table_at(*kubernetes, "node-labels") : nullptr;
  if (labels == nullptr) {
    return fail(ErrorKind::invalid,
                "settings.kubernetes.node-labels and its parents must be tables");
  }
  for (const auto& [key, value] : bootstrap.labels) labels->insert_or_assign(key, value);
  set_kubelet(*kubernetes, node_class.spec.kubelet, bootstrap);
  if (node_class.spec.raid0) {
    toml::table* const commands = table_at(*settings, "bootstrap-commands");
    if (commands == nullptr) {
      return fail(ErrorKind::invalid, "settings.bootstrap-commands must be a table");
    }
    commands->insert_or_assign("000-mount-instance-storage", mount_command(node_class));
  }
  // The library writes only to streams.
  const toml::table merged{{"settings", std::move(*settings)}};
  std::ostringstream text;
  text << toml::toml_formatter(merged, toml::format_flags::none) << '\n';
  return std::move(text).str();
}

}  // namespace tenon::aws
