#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tenon::aws {

// User data that sends an OpenShift node to a server for its real configuration.
struct IgnitionPointer {
  std::string source;       // The server's URL.
  std::string config_hash;  // HyperShift's name for the configuration, which outlives its tokens.
  bool has_token = false;
};

// Nullopt for any other user data.
[[nodiscard]] std::optional<IgnitionPointer> read_ignition(std::string_view user_data);

}  // namespace tenon::aws
