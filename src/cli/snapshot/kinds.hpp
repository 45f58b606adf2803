#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/metadata.hpp"

// What a snapshot keeps of a cluster. kinds.yaml lists it.
namespace tenon::cli {

// On a stored EC2NodeClass: the hash of its spec with the user data, which is not stored.
inline constexpr std::string_view spec_hash_annotation = "tenon.sh/spec-hash";

struct Mask {
  enum class Keep { members, all, known, ours };

  std::string key;
  Keep keep = Keep::members;
  std::vector<Mask> members;
};

struct StoredKind {
  api::Kind kind;
  bool namespaced = false;
  bool optional = false;
  std::string field_selector;
  Mask mask;

  // The object as one line of JSON, with nothing in it that the mask does not name.
  [[nodiscard]] std::string redact(Field object) const;
};

[[nodiscard]] std::span<const StoredKind> stored_kinds();
// Null for a kind that is not stored.
[[nodiscard]] const StoredKind* find_stored_kind(std::string_view api_version,
                                                 std::string_view name);

}  // namespace tenon::cli
