#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/field.hpp"

// Drift hashes. They must equal Karpenter's bit for bit: a different value under the same version
// replaces every node when a cluster changes hands, in either direction.
namespace tenon::api {

namespace hash {

[[nodiscard]] std::uint64_t text(std::string_view bytes);
// An integer of `width` bytes; a boolean has one.
[[nodiscard]] std::uint64_t integer(std::uint64_t value, int width = 8);
[[nodiscard]] std::uint64_t pair(std::uint64_t first, std::uint64_t second);

// These give nullopt for an absent field. An empty list or map is present.
template <class HashItem>
[[nodiscard]] std::optional<std::uint64_t> list(Field field, HashItem hash_item) {
  if (!field) return std::nullopt;
  std::uint64_t all = 0;
  for (const Field& item : field.items()) all ^= hash_item(item);
  return all;
}

template <class HashValue>
[[nodiscard]] std::optional<std::uint64_t> map(Field field, HashValue hash_value) {
  if (!field) return std::nullopt;
  std::uint64_t all = 0;
  for (const auto& [key, value] : field.members()) all ^= pair(text(key), hash_value(value));
  return integer(all);
}

[[nodiscard]] std::optional<std::uint64_t> string_map(Field field);

// A named record. The order of its fields matters, and an absent one changes nothing.
class Record {
 public:
  explicit Record(std::string_view name) : value_(text(name)) {}

  Record& field(std::string_view name, std::optional<std::uint64_t> hash);
  [[nodiscard]] std::uint64_t value() const { return value_; }

 private:
  std::uint64_t value_;
};

}  // namespace hash

inline constexpr std::string_view pool_hash_version = "v3";

// Hashes a NodePool's `spec.template`.
[[nodiscard]] std::string hash_pool_template(Field pool_template);

}  // namespace tenon::api
