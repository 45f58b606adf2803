#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "engine/plan.hpp"

namespace tenon::engine::disruption {

// Whether a node's labels and taints let such a pod on.
[[nodiscard]] bool suits(const api::PodShape& shape, const ExistingNode& node);

// The pods that have a bearing on where another may run, found without a walk through all.
class Company {
 public:
  struct Seat {
    const api::PodPtr* pod = nullptr;
    NodeIndex node = 0;
  };
  using Seats = std::vector<Seat>;

  explicit Company(const Snapshot& snapshot);

  // `pod` must outlive this.
  void add(const api::PodPtr& pod, NodeIndex node);

  // The pods that the shape's spread and affinity count, and those that repel it from afar.
  [[nodiscard]] const std::vector<const Seats*>& of(const api::PodShape& shape);

  // The pod, less the preferences that are not met where it runs: moving it makes those no worse.
  [[nodiscard]] api::PodPtr without_lost_preferences(const api::PodPtr& pod, NodeIndex node);

 private:
  struct Crowd {
    const api::PodShape* shape = nullptr;
    Seats seats;
  };
  using Counts = std::map<std::string_view, int>;

  [[nodiscard]] std::vector<const Crowd*> selected(const api::PodTerm& term,
                                                   const api::PodShape& owner) const;
  // The pods that the term selects, by domain. `rule` identifies the term.
  [[nodiscard]] const Counts& counts(const void* rule, const api::PodTerm& term,
                                     const api::PodShape& owner);
  [[nodiscard]] std::size_t domain_count(const std::string& key);
  [[nodiscard]] std::string_view domain(NodeIndex node, std::string_view key) const;

  const Snapshot& snapshot_;
  std::vector<std::unique_ptr<Crowd>> crowds_;
  std::unordered_map<const api::PodShape*, Crowd*> by_shape_;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const Crowd*>> by_label_;
  std::vector<std::pair<const api::PodTerm*, const Crowd*>> repelling_;
  std::unordered_map<const api::PodShape*, std::vector<const Seats*>> company_;
  std::unordered_map<const void*, Counts> counts_;
  std::map<std::string, std::size_t> domain_counts_;
  api::PodShapes relaxed_;
};

}  // namespace tenon::engine::disruption
