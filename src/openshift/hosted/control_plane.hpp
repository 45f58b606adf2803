#pragma once

#include <memory>

#include "kube/informer.hpp"
#include "openshift/platform.hpp"

namespace tenon::openshift {

struct ControlPlane {
  static constexpr api::Kind kind{"hypershift.openshift.io/v1beta1", "HostedControlPlane",
                                  "hostedcontrolplanes"};

  api::Metadata meta;
  Platform platform;
  std::string release_image;
  std::string desired_version;
  std::string version;  // The latest that it has completed, or else the desired one.
  json::Object auto_node;
};

using ControlPlanePtr = std::shared_ptr<const ControlPlane>;

[[nodiscard]] ControlPlane read_control_plane(Field object);

// The one namespace of the management cluster that Tenon works in.
struct Management {
  Management(Loop& loop, HttpClient& http, kube::Config config, std::string control_plane_ns);

  // Null unless there is exactly one.
  [[nodiscard]] ControlPlanePtr control_plane() const;

  std::string ns;
  kube::Client client;
  kube::Informer<ControlPlane> control_planes;
};

}  // namespace tenon::openshift
