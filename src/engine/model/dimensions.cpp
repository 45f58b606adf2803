#include "engine/model/dimensions.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace tenon::engine {
namespace {

std::optional<std::size_t> position_in(const std::vector<std::string>& names,
                                       std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

}  // namespace

Dimensions::Dimensions(const Snapshot& snapshot, const Names& requested, const Names& drivers)
    : resources_{std::string(api::resource::cpu), std::string(api::resource::memory),
                 std::string(api::resource::pods)} {
  Names unseen = requested;
  for (const std::string& name : resources_) unseen.erase(name);
  Names supplied;
  Names limited;
  const auto note = [&](const api::Resources& allocatable, const api::Resources& attach_limits) {
    if (supplied.size() < unseen.size()) {
      for (const auto& [name, amount] : allocatable) {
        if (amount > 0 && unseen.contains(name)) supplied.insert(name);
      }
    }
    for (const auto& [name, amount] : attach_limits) {
      if (drivers.contains(name)) limited.insert(name);
    }
  };
  if (unseen.empty() && drivers.empty()) return;

  for (const ExistingNode& node : snapshot.nodes) note(node.allocatable, node.attach_limits);
  for (const Pool& pool : snapshot.pools) {
    for (const api::InstanceType& type : pool.catalog->types) {
      note(type.allocatable, type.attach_limits);
    }
  }
  resources_.insert(resources_.end(), supplied.begin(), supplied.end());
  drivers_.assign(limited.begin(), limited.end());
}

std::optional<std::size_t> Dimensions::of_resource(std::string_view name) const {
  return position_in(resources_, name);
}

std::optional<std::size_t> Dimensions::of_driver(std::string_view name) const {
  return position_in(drivers_, name).transform([&](std::size_t at) {
    return resources_.size() + at;
  });
}

Amounts Dimensions::request(const api::Resources& requests) const {
  Amounts amounts(size());
  for (std::size_t at = 0; at < resources_.size(); ++at) {
    amounts[at] = std::max<std::int64_t>(0, requests.get(resources_[at]));
  }
  return amounts;
}

Amounts Dimensions::room(const api::Resources& allocatable,
                         const api::Resources& attach_limits) const {
  Amounts amounts = request(allocatable);
  for (std::size_t at = 0; at < drivers_.size(); ++at) {
    amounts[resources_.size() + at] =
        attach_limits.contains(drivers_[at]) ? attach_limits.get(drivers_[at]) : api::max_amount;
  }
  return amounts;
}

std::string Dimensions::describe(std::size_t position, std::int64_t amount) const {
  if (position >= resources_.size()) {
    return fmt::format("{} {} volumes", amount, drivers_[position - resources_.size()]);
  }
  const std::string& name = resources_[position];
  return fmt::format("{}={}", name, api::format_amount(name, amount));
}

}  // namespace tenon::engine
