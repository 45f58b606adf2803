#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "runtime/http.hpp"
#include "runtime/process.hpp"

namespace tenon::kube {

// A kubeconfig's credential plug-in.
struct ExecPlugin {
  Command command;
  std::string api_version;
  std::string install_hint;
  bool wants_cluster_info = false;
};

// Where the API server is, and who we are to it.
struct Config {
  std::string server;
  Transport transport;
  std::string token;
  std::filesystem::path token_file;  // Read again from time to time, as tokens rotate.
  std::optional<ExecPlugin> exec;
  std::string ns = "default";  // The context's, or the pod's own.
};

// Merges the files as kubectl does: the first to define a name wins. An empty `context` is the
// current one.
[[nodiscard]] Result<Config> load_kubeconfig(const std::vector<std::filesystem::path>& files,
                                             const std::string& context = {});

[[nodiscard]] bool in_cluster();

// The first there is of: `kubeconfig`, $KUBECONFIG, the pod's service account, ~/.kube/config.
[[nodiscard]] Result<Config> find_config(const std::string& kubeconfig = {},
                                         const std::string& context = {});

}  // namespace tenon::kube
