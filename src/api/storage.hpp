#pragma once

#include <string>
#include <vector>

#include "api/metadata.hpp"
#include "api/pod_shape.hpp"
#include "api/resources.hpp"

// Drivers go by their CSI names throughout, also where an object uses an in-tree name.
namespace tenon::api {

struct PersistentVolumeClaim {
  static constexpr Kind kind{"v1", "PersistentVolumeClaim", "persistentvolumeclaims"};

  Metadata meta;
  std::string volume_name;
  std::optional<std::string> storage_class;
  bool bind_completed = false;
  bool lost = false;
};

struct PersistentVolume {
  static constexpr Kind kind{"v1", "PersistentVolume", "persistentvolumes"};

  Metadata meta;
  std::string driver;
  std::vector<NodeTerm> node_terms;  // Alternatives. With none, any node will do.
  bool local = false;                // `local` or `hostPath`.
};

struct StorageClass {
  static constexpr Kind kind{"storage.k8s.io/v1", "StorageClass", "storageclasses"};

  Metadata meta;
  std::string driver;
  bool waits_for_consumer = false;
  std::vector<NodeTerm> allowed_topologies;  // Alternatives. With none, any node will do.
};

struct CsiNode {
  static constexpr Kind kind{"storage.k8s.io/v1", "CSINode", "csinodes"};

  Metadata meta;
  Resources attach_limits;  // By driver. A driver that is not listed has no limit.
};

struct VolumeAttachment {
  static constexpr Kind kind{"storage.k8s.io/v1", "VolumeAttachment", "volumeattachments"};

  Metadata meta;
  std::string node_name;
  std::string volume_name;
};

[[nodiscard]] PersistentVolumeClaim read_volume_claim(Field object);
[[nodiscard]] PersistentVolume read_volume(Field object);
[[nodiscard]] StorageClass read_storage_class(Field object);
[[nodiscard]] CsiNode read_csi_node(Field object);
[[nodiscard]] VolumeAttachment read_volume_attachment(Field object);

}  // namespace tenon::api
