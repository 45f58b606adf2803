#pragma once

#include "sandbox/host/processes.hpp"
#include "sandbox/host/settings.hpp"

namespace tenon::sandbox {

// Writes all that a new sandbox's processes and users need: keys, kubeconfigs, `env`, and each
// component's definition. `extra` is laid over the controller's variables.
[[nodiscard]] Result<> lay_out(const Folder& folder, const Settings& settings,
                               const std::optional<Policy>& policy, const Variables& extra);

[[nodiscard]] Result<> write_kubeconfig(const Folder& folder, std::string_view server,
                                        const std::string& path, std::string_view token,
                                        std::string_view ns = "default");

// The text as one word for a shell, quoted only if it has to be.
[[nodiscard]] std::string shell_word(std::string_view text);
// The user's `no_proxy`, with this machine added: a proxy cannot reach the sandbox.
[[nodiscard]] std::string hosts_without_proxy();

}  // namespace tenon::sandbox
