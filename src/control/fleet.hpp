#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "control/buffers/placeholders.hpp"
#include "control/context.hpp"
#include "control/machine.hpp"

namespace tenon::control {

// Capacity by pool name, with the pseudo-resource `nodes`.
using UsageByPool = std::map<std::string, api::Resources, std::less<>>;

// In-flight nodes count, and deleting ones do not.
[[nodiscard]] UsageByPool usage_by_pool(std::span<const Machine> machines);

// Every node of the cluster as a `Machine`, with the marks that provisioning and disruption leave
// for each other. The marks live only in memory: losing them costs time, never safety.
class Fleet {
 public:
  explicit Fleet(Context& context);

  [[nodiscard]] std::vector<Machine> machines();
  [[nodiscard]] std::optional<Machine> find(std::string_view name);
  [[nodiscard]] Machine machine_of(const api::ClaimPtr& claim);
  // What it costs now, or nothing if its offering is not listed.
  [[nodiscard]] std::optional<api::PriceMicros> price_of(const Machine& machine) const;
  // What its CSINode says; for drivers that have yet to report on a new node, its type's limits.
  [[nodiscard]] api::Resources attach_limits(const Machine& machine) const;

  // Keeps disruption away for a while from a node that a pod is heading for.
  void shield(const std::string& name);
  [[nodiscard]] bool shielded(std::string_view name) const;

  // While kube-scheduler has a long queue, an evicted pod's successor would wait at the end of it.
  void mark_backlog();
  [[nodiscard]] bool has_backlog() const;

  void hold(const std::string& name) { held_.insert(name); }
  void release(const std::string& name) { held_.erase(name); }

  // Counts a claim that is about to be created, for as long as the cache lacks it.
  void expect(const std::string& name, const std::string& pool) { expected_[name] = pool; }
  void stop_expecting(const std::string& name) { expected_.erase(name); }
  [[nodiscard]] std::int64_t expected(std::string_view pool) const;

  Placeholders placeholders;

 private:
  Context& context_;
  std::map<std::string, std::shared_ptr<const Forecast>> forecasts_;
  std::map<std::string, Instant, std::less<>> shielded_until_;
  std::optional<Instant> backlog_until_;
  std::set<std::string> held_;
  std::map<std::string, std::string> expected_;  // The pools' names, by the claims'.
};

}  // namespace tenon::control
