#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/snapshot.hpp"

namespace tenon::control {

// More would cost the controller more memory than a whole cluster's pods.
inline constexpr std::int64_t most_placeholders = 100'000;

// A template's shape as a buffer's pods have it: the lowest priority, and no volume claims.
[[nodiscard]] std::shared_ptr<const api::PodShape> placeholder_shape(api::PodShape shape);
[[nodiscard]] api::PodPtr make_placeholder(const api::Metadata& buffer,
                                           std::shared_ptr<const api::PodShape> shape,
                                           std::size_t index);

// The pods that stand for the room which CapacityBuffers keep, and the machine that the plans have
// given to each. They exist only here.
class Placeholders {
 public:
  struct Seat {
    api::PodPtr pod;
    std::string machine;   // Empty if it has none.
    bool refused = false;  // The last plan found no place for it.
  };
  struct Set {
    std::vector<Seat> seats;
    std::string refusal;  // Why, for the last that was refused.
  };

  // Pods that stay the same keep their seats.
  void keep(const api::Metadata& buffer, const api::PodShape& shape, std::size_t count);
  void drop(const api::ObjectKey& buffer);
  // While any buffer has yet to be read, nobody knows which nodes it needs.
  void set_complete(bool complete) { complete_ = complete; }

  // These pass over a pod whose buffer has changed since. An empty machine is no seat.
  void seat(const api::Pod& pod, const std::string& machine);
  void refuse(const api::Pod& pod, const std::string& reason);
  // The machine has gone.
  void vacate(const std::string& machine);

  [[nodiscard]] const std::map<api::ObjectKey, Set>& all() const { return by_buffer_; }
  [[nodiscard]] bool any_on(std::string_view machine) const { return counts_.contains(machine); }
  // Whether each has a seat or was refused one. Until then, no node is known to be spare.
  [[nodiscard]] bool planned() const;

  // Called when a plan is needed, and when any seat has changed.
  void on_demand(std::function<void()> listener) { on_demand_ = std::move(listener); }
  void on_change(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }
  void demand_plan() const { on_demand_(); }

 private:
  // Null if its buffer has changed since.
  [[nodiscard]] Seat* find(const api::Pod& pod);
  void move(Seat& seat, const std::string& machine, bool refused = false);
  void shrink(Set& set, std::size_t count);

  std::map<api::ObjectKey, Set> by_buffer_;
  std::map<std::string, std::size_t, std::less<>> counts_;  // By machine.
  bool complete_ = true;
  std::function<void()> on_demand_ = [] {};
  std::vector<std::function<void()>> listeners_;
};

}  // namespace tenon::control
