#include "sandbox/nodes/user_data.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/yaml.hpp"
#include "sandbox/nodes/mime.hpp"
#include "sandbox/nodes/words.hpp"

namespace tenon::sandbox {
namespace {

using System = Image::System;

// The first thing wrong ends a boot.
template <class... Args>
[[noreturn]] void abort_boot(fmt::format_string<Args...> format, Args&&... args) {
  throw std::invalid_argument(fmt::format(format, std::forward<Args>(args)...));
}

template <class T>
T must(Result<T> result) {
  if (!result) abort_boot("{}", result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

api::Labels read_pairs(std::string_view flag, std::string_view text, char between) {
  api::Labels pairs;
  for (const std::string_view pair : split(text, ',')) {
    const std::size_t at = pair.find(between);
    if (at == std::string_view::npos) abort_boot("{}: {:?} has no {:?}", flag, pair, between);
    api::put(pairs, pair.substr(0, at), pair.substr(at + 1));
  }
  return pairs;
}

// `value:Effect`
api::Taint make_taint(std::string_view key, std::string_view rest) {
  const auto halves = split(rest, ':');
  for (const auto effect :
       {api::Effect::no_schedule, api::Effect::prefer_no_schedule, api::Effect::no_execute}) {
    if (halves.size() == 2 && halves.back() == api::name_of(effect)) {
      return {std::string(key), std::string(halves.front()), effect};
    }
  }
  abort_boot("the taint {:?} has no valid effect", key);
}

std::int64_t read_count(std::string_view flag, std::string_view text) {
  const auto count = parse_integer(text);
  if (!count || *count < 0) abort_boot("{} is {:?}, which is not a count", flag, text);
  return *count;
}

void apply_kubelet_flag(std::string_view name, std::string_view value, BootConfig& config) {
  if (name == "--node-labels") api::overlay(config.labels, read_pairs(name, value, '='));
  if (name == "--max-pods") config.max_pods = read_count(name, value);
  if (name == "--pods-per-core") config.pods_per_core = read_count(name, value);
  if (name == "--kube-reserved") config.kube_reserved = read_pairs(name, value, '=');
  if (name == "--system-reserved") config.system_reserved = read_pairs(name, value, '=');
  if (name == "--eviction-hard") config.eviction_hard = read_pairs(name, value, '<');
  if (name != "--register-with-taints") return;
  config.taints.clear();
  for (const std::string_view taint : split(value, ',')) {
    const std::size_t end = std::min(taint.find_first_of("=:"), taint.size());
    const std::string_view rest = taint.substr(end);
    config.taints.push_back(
        make_taint(taint.substr(0, end), rest.substr(rest.starts_with('=') ? 1 : 0)));
  }
}

void apply_kubelet_flags(std::string_view text, BootConfig& config) {
  const Words words = split_arguments(text);
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string_view word = words[i];
    if (!word.starts_with('-')) abort_boot("the kubelet takes no argument {:?}", word);
    if (const std::size_t equals = word.find('='); equals != std::string_view::npos) {
      apply_kubelet_flag(word.substr(0, equals), word.substr(equals + 1), config);
    } else if (i + 1 < words.size() && !words[i + 1].starts_with('-')) {
      apply_kubelet_flag(word, words[++i], config);
    }
  }
}

void assign(std::optional<std::string>& target, Field field) {
  if (field) target = field.string();
}

void apply_kubelet_config(Field kubelet, BootConfig& config) {
  if (kubelet["maxPods"]) config.max_pods = kubelet["maxPods"].integer();
  config.pods_per_core = kubelet["podsPerCore"].integer(config.pods_per_core);
  api::overlay(config.kube_reserved, api::read_labels(kubelet["kubeReserved"]));
  api::overlay(config.system_reserved, api::read_labels(kubelet["systemReserved"]));
  api::overlay(config.eviction_hard, api::read_labels(kubelet["evictionHard"]));
  if (const Field taints = kubelet["registerWithTaints"])
    config.taints = taints.each(api::read_taint);
}

// Later documents win.
void apply_node_config(Field document, BootConfig& config, std::string& flags) {
  if (document["apiVersion"].view() != "node.eks.aws/v1alpha1" ||
      document["kind"].view() != "NodeConfig") {
    document["kind"].reject("must be NodeConfig, of node.eks.aws/v1alpha1");
  }
  const Field cluster = document["spec"]["cluster"];
  config.cluster_name = cluster["name"].string(config.cluster_name);
  assign(config.endpoint, cluster["apiServerEndpoint"]);
  assign(config.ca_base64, cluster["certificateAuthority"]);
  assign(config.service_cidr, cluster["cidr"]);
  if (const Field strategy = document["spec"]["instance"]["localStorage"]["strategy"]) {
    config.pods_on_instance_store = strategy.view() == "RAID0";
  }

  apply_kubelet_config(document["spec"]["kubelet"]["config"], config);
  for (const std::string& flag : document["spec"]["kubelet"]["flags"].strings())
    flags += " " + flag;
}

BootConfig boot_al2023(std::string_view user_data) {
  BootConfig config;
  std::string flags;
  for (const MimePart& part : must(mime_parts(user_data))) {
    const bool bare = part.type.empty() && part.body.contains("node.eks.aws/");
    if (part.type != "application/node.eks.aws" && !bare) continue;
    for (const YamlDocument& document : must(parse_yaml(part.body))) {
      must(read_json(document.json, [&](Field root) { apply_node_config(root, config, flags); }));
    }
  }
  if (config.cluster_name.empty() || !config.endpoint || !config.ca_base64 ||
      !config.service_cidr) {
    abort_boot(
        "no NodeConfig gives the cluster's name, apiServerEndpoint, certificateAuthority and cidr");
  }
  apply_kubelet_flags(flags, config);
  return config;
}

// The script takes each value as a word of its own; `--flag=value` would become the cluster's name.
BootConfig run_bootstrap_sh(std::span<const std::string> words) {
  BootConfig config;
  std::string flags;
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::string& word = words[i];
    if (!word.starts_with("--") || word.contains('=') || i + 1 == words.size()) {
      if (word.starts_with("--"))
        abort_boot("bootstrap.sh wants a space and a value after {:?}", word);
      if (config.cluster_name.empty()) config.cluster_name = word;
      continue;
    }
    const std::string& value = words[++i];
    if (word == "--apiserver-endpoint") config.endpoint = value;
    if (word == "--b64-cluster-ca") config.ca_base64 = value;
    if (word == "--local-disks") config.pods_on_instance_store = value == "raid0";
    if (word == "--use-max-pods" && value == "false") config.max_pods = 110;
    if (word == "--kubelet-extra-args") flags = value;
  }
  apply_kubelet_flags(flags, config);
  return config;
}

BootConfig boot_al2(std::string_view user_data) {
  constexpr std::string_view script = "/etc/eks/bootstrap.sh";
  for (const MimePart& part : must(mime_parts(user_data))) {
    const bool runs = part.type == "text/x-shellscript" || part.body.starts_with("#!");
    if (!runs || !part.body.contains(script)) continue;
    for (const Words& words : must(bash_commands(part.body))) {
      const auto call = std::ranges::find(words, script);
      const bool launcher = words[0] == "sudo" || words[0] == "bash" || words[0] == "exec";
      if (call == words.begin() || (call != words.end() && launcher)) {
        return run_bootstrap_sh({call + 1, words.end()});
      }
    }
  }
  abort_boot("no shell script runs {}", script);
}

BootConfig read_bottlerocket(Field root) {
  const Field settings = root["settings"]["kubernetes"];
  BootConfig config{.cluster_name = settings["cluster-name"].required().string(),
                    .endpoint = settings["api-server"].required().string(),
                    .ca_base64 = settings["cluster-certificate"].required().string(),
                    .labels = api::read_labels(settings["node-labels"]),
                    .max_pods = settings["max-pods"].optional_integer(),
                    .kube_reserved = api::read_labels(settings["kube-reserved"]),
                    .system_reserved = api::read_labels(settings["system-reserved"]),
                    .eviction_hard = api::read_labels(settings["eviction-hard"])};
  for (const auto& [key, values] : settings["node-taints"].members()) {
    const bool single = values.type() == Field::Type::string;
    for (const std::string& value : single ? std::vector{values.string()} : values.strings()) {
      config.taints.push_back(make_taint(key, value));
    }
  }
  for (const auto& [name, step] : root["settings"]["bootstrap-commands"].members()) {
    for (const Field& command : step["commands"].items()) {
      const Words words = command.strings();
      if (words.size() >= 3 && words[1] == "ephemeral-storage" && words[2] == "bind") {
        config.pods_on_instance_store = true;
      }
    }
  }
  return config;
}

BootConfig boot_bottlerocket(std::string_view user_data) {
  return must(read_json(must(toml_to_json(user_data)), read_bottlerocket));
}

BootConfig boot_windows(std::string_view user_data) {
  constexpr std::string_view open = "<powershell>";
  const std::size_t start = user_data.find(open);
  const std::size_t end = user_data.find("</powershell>", start);
  if (end == std::string_view::npos) abort_boot("it has no <powershell> block");
  const std::string_view script = user_data.substr(0, end).substr(start + open.size());
  if (!script.contains("Start-EKSBootstrap.ps1")) abort_boot("nothing runs Start-EKSBootstrap.ps1");

  for (const Words& words : must(powershell_commands(script))) {
    const auto argument = [&](std::string_view name) -> std::optional<std::string> {
      const auto found = std::ranges::find(words, lower_case(name), lower_case);
      if (words.end() - found < 2) return std::nullopt;
      return found[1];
    };
    const auto name = argument("-EKSClusterName");
    if (!name) continue;
    BootConfig config{.cluster_name = *name,
                      .endpoint = argument("-APIServerEndpoint"),
                      .ca_base64 = argument("-Base64ClusterCA")};
    apply_kubelet_flags(argument("-KubeletExtraArgs").value_or(""), config);
    return config;
  }
  abort_boot("Start-EKSBootstrap.ps1 is not given -EKSClusterName");
}

System guess_system(std::string_view user_data) {
  if (user_data.contains("node.eks.aws/")) return System::al2023;
  if (user_data.contains("<powershell>")) return System::windows;
  if (user_data.contains("[settings")) return System::bottlerocket;
  return System::al2;
}

}  // namespace

Result<BootConfig> read_ignition(const IgnitionServer& server, std::string_view user_data) {
  return server.fetch(user_data).and_then([](const std::string& settings) {
    return read_json(settings, [](Field kubelet) {
      BootConfig config{
          .labels = {{"node-role.kubernetes.io/worker", ""}, {"node.openshift.io/os_id", "rhcos"}},
          .max_pods = 250,
          .system_reserved = {{"cpu", "500m"}, {"memory", "1Gi"}, {"ephemeral-storage", "1Gi"}}};
      apply_kubelet_config(kubelet, config);
      return config;
    });
  });
}

Result<BootConfig> read_user_data(System system, std::string_view user_data) {
  try {
    switch (system == System::custom ? guess_system(user_data) : system) {
      case System::al2:
        return boot_al2(user_data);
      case System::bottlerocket:
        return boot_bottlerocket(user_data);
      case System::windows:
        return boot_windows(user_data);
      default:
        return boot_al2023(user_data);
    }
  } catch (const std::invalid_argument& error) {
    return fail(ErrorKind::invalid, "user data: {}", error.what());
  }
}

}  // namespace tenon::sandbox
