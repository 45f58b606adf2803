#pragma once

#include <map>
#include <string>
#include <vector>

#include "aws/settings.hpp"
#include "control/settings.hpp"
#include "kube/client.hpp"
#include "legacy/settings.hpp"
#include "openshift/settings.hpp"
#include "runtime/log.hpp"

namespace tenon::cli {

// Everything that `tenon run` can be told.
struct RunOptions {
  control::Settings control;
  aws::Settings aws;
  legacy::Settings legacy;
  bool disable_provisioners = false;
  openshift::Settings openshift;

  std::string kubeconfig;
  std::string context;
  kube::RateLimit kube_limit;

  bool disable_leader_election = false;
  std::string lease_name = "karpenter-leader-election";
  std::string lease_namespace;

  std::string bind_address;
  std::int64_t metrics_port = 8080;
  std::int64_t probe_port = 8081;

  log::Level log_level = log::Level::info;
  std::vector<std::string> log_outputs;

  // Settings of Karpenter's that were given and have no effect, and why, by variable.
  std::map<std::string, std::string> ignored;
};

// The unexpected value is the exit status; the help or the error has been printed by then.
[[nodiscard]] std::expected<RunOptions, int> parse_run_options(Arguments arguments);

}  // namespace tenon::cli
