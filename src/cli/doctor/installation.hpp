#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/metadata.hpp"
#include "cli/connection.hpp"

namespace tenon::cli {

// How the controller is set up in a cluster, as far as reading can tell.
struct Installation {
  struct Deployment {
    api::ObjectKey key;
    api::Labels selector;
    std::int64_t wanted = 0;
    std::int64_t ready = 0;
    std::string failure;  // Why its pods cannot be created.
  };

  // Unset if the controller runs elsewhere. Its settings are then taken from our own environment.
  std::optional<Deployment> deployment;
  api::Labels settings;  // By the name of the variable, also where a flag sets it.
  api::ObjectKey service_account;
  std::string role_arn;  // Of IRSA.
  std::string region;
  bool openshift = false;

  [[nodiscard]] std::string_view setting(std::string_view name) const;
  [[nodiscard]] bool is_on(std::string_view name) const;
  // Its namespace is empty if that is not known.
  [[nodiscard]] api::ObjectKey lease() const;
};

// `ns` may be empty. Of several controllers, one that acts is preferred to a dry run.
Task<Result<Installation>> find_installation(Connection& connection, std::string ns);

}  // namespace tenon::cli
