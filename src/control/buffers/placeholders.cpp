#include "control/buffers/placeholders.hpp"

#include <algorithm>
#include <limits>
#include <ranges>

#include "base/text.hpp"

namespace tenon::control {
namespace {

// No real pod's name can hold it.
constexpr char index_mark = '#';

api::ObjectKey buffer_of(const api::Pod& pod) {
  return {pod.meta.ns, pod.meta.name.substr(0, pod.meta.name.find(index_mark))};
}

}  // namespace

std::shared_ptr<const api::PodShape> placeholder_shape(api::PodShape shape) {
  shape.priority = std::numeric_limits<std::int32_t>::min();
  shape.priority_class.clear();
  shape.volume_claims.clear();
  return std::make_shared<const api::PodShape>(std::move(shape));
}

api::PodPtr make_placeholder(const api::Metadata& buffer,
                             std::shared_ptr<const api::PodShape> shape, std::size_t index) {
  const std::string name = fmt::format("{}{}{}", buffer.name, index_mark, index);
  return std::make_shared<const api::Pod>(api::Pod{.meta = {.ns = buffer.ns,
                                                            .name = name,
                                                            .uid = buffer.ns + '/' + name,
                                                            .created_at = buffer.created_at},
                                                   .shape = std::move(shape),
                                                   .placeholder = true});
}

void Placeholders::keep(const api::Metadata& buffer, const api::PodShape& shape,
                        std::size_t count) {
  Set& set = by_buffer_[buffer.key()];
  std::vector<Seat>& seats = set.seats;
  auto shared = placeholder_shape(shape);
  const bool same = !seats.empty() && *seats.front().pod->shape == *shared;
  if (same && seats.size() == count) return;
  if (same) shared = seats.front().pod->shape;
  shrink(set, same ? count : 0);
  while (seats.size() < count) seats.push_back({make_placeholder(buffer, shared, seats.size())});
  if (count > 0) demand_plan();
}

void Placeholders::drop(const api::ObjectKey& buffer) {
  const auto found = by_buffer_.find(buffer);
  if (found == by_buffer_.end()) return;
  shrink(found->second, 0);
  by_buffer_.erase(found);
}

void Placeholders::shrink(Set& set, std::size_t count) {
  for (; set.seats.size() > count; set.seats.pop_back()) move(set.seats.back(), "");
}

Placeholders::Seat* Placeholders::find(const api::Pod& pod) {
  const auto set = by_buffer_.find(buffer_of(pod));
  if (set == by_buffer_.end()) return nullptr;
  const std::string_view name = pod.meta.name;
  const auto index =
      static_cast<std::size_t>(*parse_integer(name.substr(name.find(index_mark) + 1)));
  std::vector<Seat>& seats = set->second.seats;
  return index < seats.size() && seats[index].pod->shape == pod.shape ? &seats[index] : nullptr;
}

void Placeholders::move(Seat& seat, const std::string& machine, bool refused) {
  if (seat.machine == machine && seat.refused == refused) return;
  if (!seat.machine.empty() && --counts_[seat.machine] == 0) counts_.erase(seat.machine);
  if (!machine.empty()) ++counts_[machine];
  seat.machine = machine;
  seat.refused = refused;
  for (const auto& listener : listeners_) listener();
}

void Placeholders::seat(const api::Pod& pod, const std::string& machine) {
  Seat* const found = find(pod);
  if (found == nullptr) return;
  move(*found, machine);
  if (machine.empty()) demand_plan();
}

void Placeholders::refuse(const api::Pod& pod, const std::string& reason) {
  Seat* const found = find(pod);
  if (found == nullptr) return;
  by_buffer_.at(buffer_of(pod)).refusal = reason;
  move(*found, "", true);
}

void Placeholders::vacate(const std::string& machine) {
  if (!any_on(machine)) return;
  for (auto& [buffer, set] : by_buffer_) {
    for (Seat& each : set.seats) {
      if (each.machine == machine) move(each, "");
    }
  }
}

bool Placeholders::planned() const {
  const auto is_planned = [](const Seat& each) { return each.refused || !each.machine.empty(); };
  return complete_ && std::ranges::all_of(std::views::values(by_buffer_), [&](const Set& set) {
           return std::ranges::all_of(set.seats, is_planned);
         });
}

}  // namespace tenon::control
