#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/field.hpp"

namespace tenon::api {

namespace resource {
inline constexpr std::string_view cpu = "cpu";
inline constexpr std::string_view memory = "memory";
inline constexpr std::string_view pods = "pods";
inline constexpr std::string_view storage = "ephemeral-storage";
inline constexpr std::string_view nodes = "nodes";  // Only in a pool's limits and usage.
}  // namespace resource

// An amount is counted as kube-scheduler counts it: CPU in millicores and the rest in whole units,
// rounded up. Absurd amounts stop at this ceiling, so that adding two never overflows.
inline constexpr std::int64_t max_amount = std::int64_t{1} << 61;

// Reads a Kubernetes quantity (`500m`, `0.5`, `1.5Gi`, `1e3`) as an amount of the named resource.
[[nodiscard]] std::optional<std::int64_t> parse_amount(std::string_view name,
                                                       std::string_view text);
// The inverse, exact and as short as it can be: `1930m`, `17Gi`, `29`.
[[nodiscard]] std::string format_amount(std::string_view name, std::int64_t amount);

// Amounts by resource name, in name order. An explicit zero is kept, as limits need it.
class Resources {
 public:
  using Entry = std::pair<std::string, std::int64_t>;

  Resources() = default;
  Resources(std::initializer_list<std::pair<std::string_view, std::int64_t>> entries);

  [[nodiscard]] std::int64_t get(std::string_view name) const;  // Zero if not listed.
  [[nodiscard]] bool contains(std::string_view name) const;
  void set(std::string_view name, std::int64_t amount);
  void add(std::string_view name, std::int64_t amount);

  Resources& operator+=(const Resources& other);
  Resources& operator-=(const Resources& other);
  // Raises each amount to at least the other's.
  void raise_to(const Resources& other);
  [[nodiscard]] bool fits_in(const Resources& room) const;

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  bool operator==(const Resources&) const = default;

 private:
  std::vector<Entry> entries_;
};

[[nodiscard]] Resources read_resources(Field field);
[[nodiscard]] json::Object to_json(const Resources& resources);
// `cpu=500m, memory=1Gi`
[[nodiscard]] std::string describe(const Resources& resources);

}  // namespace tenon::api
