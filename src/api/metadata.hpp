#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.hpp"

namespace tenon::api {

// Where a kind of object lives in the API. Each object type has one as `T::kind`.
struct Kind {
  std::string_view api_version;  // `v1`, `karpenter.sh/v1`
  std::string_view name;
  std::string_view plural;
};

struct ObjectKey {
  std::string ns;  // Empty for a cluster-scoped object.
  std::string name;

  // `default/web`, or just the name.
  [[nodiscard]] std::string text() const;
  auto operator<=>(const ObjectKey&) const = default;
};

struct OwnerReference {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
  bool block_deletion = false;
};

struct Metadata {
  std::string ns;
  std::string name;
  std::string uid;
  // Versions of one kind are ordered integers on every API server that Tenon supports.
  std::uint64_t resource_version = 0;
  std::int64_t generation = 0;
  Time created_at;
  std::optional<Time> deleted_at;
  Labels labels;
  Labels annotations;
  std::vector<std::string> finalizers;
  std::vector<OwnerReference> owners;

  [[nodiscard]] ObjectKey key() const { return {ns, name}; }
  [[nodiscard]] bool deleting() const { return deleted_at.has_value(); }
  [[nodiscard]] bool has_finalizer(std::string_view finalizer) const;
  [[nodiscard]] const OwnerReference* owner(std::string_view kind) const;
};

// Reads `object.metadata`.
[[nodiscard]] Metadata read_metadata(Field object);

// A reference that makes the owner's deletion cascade and wait.
[[nodiscard]] OwnerReference owned_by(const Kind& kind, const Metadata& owner);
[[nodiscard]] json::Object to_json(const OwnerReference& owner);

}  // namespace tenon::api
