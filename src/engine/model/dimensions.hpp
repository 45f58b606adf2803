#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/model/amounts.hpp"
#include "engine/snapshot.hpp"

namespace tenon::engine {

using Names = std::set<std::string, std::less<>>;

// The meaning of each position in `Amounts`: resources, then volume attachments by CSI driver.
// Only what some pod asks for and some node has gets a position, so one odd pod costs others
// nothing.
class Dimensions {
 public:
  Dimensions() = default;
  Dimensions(const Snapshot& snapshot, const Names& requested, const Names& drivers);

  [[nodiscard]] std::size_t size() const { return resources_.size() + drivers_.size(); }
  [[nodiscard]] bool counts_volumes() const { return !drivers_.empty(); }
  [[nodiscard]] std::optional<std::size_t> of_resource(std::string_view name) const;
  [[nodiscard]] std::optional<std::size_t> of_driver(std::string_view name) const;

  [[nodiscard]] Amounts request(const api::Resources& requests) const;
  [[nodiscard]] Amounts room(const api::Resources& allocatable,
                             const api::Resources& attach_limits) const;
  // `cpu=500m`, or `3 ebs.csi.aws.com volumes`.
  [[nodiscard]] std::string describe(std::size_t position, std::int64_t amount) const;

 private:
  std::vector<std::string> resources_;
  std::vector<std::string> drivers_;
};

}  // namespace tenon::engine
