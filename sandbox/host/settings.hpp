#pragma once

#include <cstdint>

#include "sandbox/aws/account.hpp"
#include "sandbox/host/folder.hpp"

namespace tenon::sandbox {

// A sandbox listens on a block of neighbouring ports, in this order.
enum class Port { reserved, etcd, etcd_peer, apiserver, aws, metrics, probes, management, count };

// In the order of `Flavor`.
inline const std::vector<std::string> flavor_names{"eks", "hosted", "openshift",
                                                   "openshift-standalone"};

// What `up` was asked for, which the sandbox's later commands and processes read back.
struct Settings {
  std::string flavor = "eks";
  std::string cluster_name = "demo";
  std::string eks_version = "1.29";
  std::string credentials = "keys";
  std::string prices;      // The file's text, if one was given.
  std::string iam_policy;  // The same.
  Duration boot_time = 2s;
  Duration shutdown_time = 1s;
  Duration session_lifetime = 1h;
  std::int64_t page_limit = 1000;
  bool request_limits = false;
  bool record = false;
  std::int64_t first_port = 0;

  [[nodiscard]] std::uint16_t port(Port which) const {
    return first_port + std::to_underlying(which);
  }
  [[nodiscard]] std::string url(Port which) const;
  // But for its certificate authority.
  [[nodiscard]] Cluster cluster() const;
};

[[nodiscard]] Result<> save(const Folder& folder, const Settings& settings);
[[nodiscard]] Result<Settings> load_settings(const Folder& folder);

// The account that the settings describe, but for the cluster's certificate authority.
[[nodiscard]] Result<AccountOptions> account_options(const Settings& settings);

// The first of a block of free ports. No other sandbox gets the block while this process lives.
[[nodiscard]] Result<std::int64_t> reserve_ports();

}  // namespace tenon::sandbox
