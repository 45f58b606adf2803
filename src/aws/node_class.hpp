#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/node_claim.hpp"
#include "aws/ignition.hpp"
#include "aws/image_family.hpp"

namespace tenon::aws {

using OptionalInt = std::optional<std::int64_t>;

// One term of any of the selectors; each selector uses some of the fields.
struct Term {
  std::optional<api::Labels> tags;  // An empty map is not the same as none: it matches everything.
  std::string id;
  std::string name;
  std::string owner;
  std::string alias;
  std::string ssm_parameter;
  std::string match_criteria;
};

struct Volume {
  std::optional<bool> delete_on_termination;
  std::optional<bool> encrypted;
  OptionalInt size_bytes;
  std::int64_t iops = 0;
  std::int64_t throughput = 0;
  std::int64_t initialization_rate = 0;
  std::string kms_key_id;
  std::string snapshot_id;
  std::string type;
};

struct BlockDevice {
  std::string name;
  std::optional<Volume> ebs;
  bool root = false;
};

struct NetworkInterface {
  std::int64_t card = 0;
  std::int64_t device = 0;
  std::string type;  // `interface` or `efa-only`; at launch also `efa`, or empty for the default.

  [[nodiscard]] bool efa_only() const { return type == "efa-only"; }
};

struct Kubelet {
  std::vector<std::string> cluster_dns;
  OptionalInt max_pods;
  OptionalInt pods_per_core;
  api::Labels system_reserved;
  api::Labels kube_reserved;
  api::Labels eviction_hard;
  api::Labels eviction_soft;
  api::Labels eviction_soft_grace_period;
  OptionalInt eviction_max_pod_grace_period;
  OptionalInt image_gc_high_percent;
  OptionalInt image_gc_low_percent;
  std::optional<bool> cpu_cfs_quota;
};

struct MetadataOptions {
  std::string http_endpoint = "enabled";
  std::string http_protocol_ipv6 = "disabled";
  std::int64_t hop_limit = 1;
  std::string http_tokens = "required";
};

struct ConnectionTracking {
  OptionalInt tcp_established_seconds;
  OptionalInt udp_stream_seconds;
  OptionalInt udp_seconds;
};

struct ClassSpec {
  std::vector<Term> subnet_terms;
  std::vector<Term> security_group_terms;
  std::vector<Term> image_terms;
  std::vector<Term> reservation_terms;
  std::optional<Term> placement_group;
  Family family = Family::al2023;  // `amiFamily`, or else the alias's.
  std::string role;
  std::string instance_profile;
  std::string user_data;
  std::optional<IgnitionPointer> ignition;  // Set if the nodes are OpenShift's.
  api::Labels tags;
  Kubelet kubelet;
  std::vector<BlockDevice> block_devices;
  bool raid0 = false;
  std::vector<NetworkInterface> interfaces;
  std::optional<bool> public_ip;
  OptionalInt ip_prefix_count;
  bool detailed_monitoring = false;
  MetadataOptions metadata;
  std::optional<ConnectionTracking> connection_tracking;
  std::string context;
  std::string nested_virtualization;

  // The text of the alias term, or empty.
  [[nodiscard]] std::string_view alias() const;
  // `block_devices`, or the family's if there are none.
  [[nodiscard]] std::vector<BlockDevice> disks() const;
};

struct Subnet {
  std::string id;
  std::string zone;
  std::string zone_id;

  auto operator<=>(const Subnet&) const = default;
};

struct SecurityGroup {
  std::string id;
  std::string name;

  bool operator==(const SecurityGroup&) const = default;
};

struct Image {
  std::string id;
  std::string name;
  bool deprecated = false;
  api::Selector requirements;

  bool operator==(const Image&) const = default;
};

struct Reservation {
  std::string id;
  std::string zone;
  std::string instance_type;
  std::string owner;
  std::string match_criteria;
  std::optional<Time> ends_at;
  bool block = false;
  bool interruptible = false;
  bool expiring = false;

  bool operator==(const Reservation&) const = default;
};

struct ClassStatus {
  std::vector<Subnet> subnets;
  std::vector<SecurityGroup> security_groups;
  std::vector<Image> images;
  std::vector<Reservation> reservations;
  std::string instance_profile;
  api::Conditions conditions;

  // The first image that an instance type with these labels can boot, or null.
  [[nodiscard]] const Image* image_for(const api::Labels& type_labels) const;
  [[nodiscard]] const Reservation* reservation(std::string_view id) const;
  [[nodiscard]] std::vector<std::string> security_group_ids() const;
  bool operator==(const ClassStatus&) const = default;
};

namespace condition {
inline constexpr std::string_view images_ready = "AMIsReady";
inline constexpr std::string_view reservations_ready = "CapacityReservationsReady";
inline constexpr std::string_view placement_group_ready = "PlacementGroupReady";
inline constexpr std::string_view subnets_ready = "SubnetsReady";
inline constexpr std::string_view security_groups_ready = "SecurityGroupsReady";
inline constexpr std::string_view profile_ready = "InstanceProfileReady";
inline constexpr std::string_view validation_succeeded = "ValidationSucceeded";
}  // namespace condition

inline constexpr std::string_view class_hash_version = "v5";

struct NodeClass {
  static constexpr api::Kind kind{"karpenter.k8s.aws/v1", "EC2NodeClass", "ec2nodeclasses"};

  api::Metadata meta;
  ClassSpec spec;
  ClassStatus status;
  std::vector<std::string> unhashed_fields;  // Those of a newer Karpenter.
  std::uint64_t spec_hash = 0;
  api::Labels field_hashes;  // Of each field that the hash covers, to tell which have changed.

  // Whether it is made from an OpenshiftEC2NodeClass.
  [[nodiscard]] bool generated() const { return meta.owner("OpenshiftEC2NodeClass") != nullptr; }
  // Whether its user data holds an Ignition token that nothing renews.
  [[nodiscard]] bool has_copied_token() const {
    return spec.ignition && spec.ignition->has_token && !generated();
  }

  // The drift hash, which also covers the cluster's CA as nodes are given it, in base64.
  [[nodiscard]] std::string hash(std::string_view ca_bundle) const;
};

using ClassPtr = std::shared_ptr<const NodeClass>;

[[nodiscard]] bool is_ec2_class(const api::NodeClassRef& ref);

// Applies the CRD's defaults, so that a file reads as its stored object would.
[[nodiscard]] NodeClass read_node_class(Field object);
// For a merge patch: what is empty is null, and so is removed.
[[nodiscard]] json::Object to_json(const ClassStatus& status);

// Must equal Karpenter's bit for bit; see api/hash.hpp. A `config_hash` stands in for the user
// data.
struct SpecHash {
  std::uint64_t whole = 0;
  api::Labels by_field;
};
[[nodiscard]] SpecHash hash_class_spec(Field spec, Family family, std::string_view config_hash);

// Tags that the launcher or AWS sets, and no class may.
[[nodiscard]] bool is_reserved_tag(std::string_view key);

// The rules that the CRD cannot or may not enforce. Each problem names its field and the fix, and
// its `code` is the reason for a condition.
[[nodiscard]] std::vector<Error> class_problems(const ClassSpec& spec);

}  // namespace tenon::aws
