#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>

#include "aws/catalog.hpp"
#include "runtime/loop.hpp"

namespace tenon::aws {

// Where EC2 has had no room. An empty field stands for any value.
struct Shortage {
  std::string instance_type;
  std::string zone;
  std::optional<api::CapacityType> capacity_type;
  std::string placement_group;
  std::string partition;

  auto operator<=>(const Shortage&) const = default;
};

// What EC2 has room for right now, as far as lookups and launches have shown.
class Stock {
 public:
  // Addresses set aside in a subnet for a launch that may go elsewhere.
  struct Hold {
    Subnet subnet;
    std::int64_t addresses = 0;
    std::uint64_t count_number = 0;
  };

  Stock(Loop& loop, std::function<void()> changed) : loop_(loop), changed_(std::move(changed)) {}

  // Each lasts three minutes from its last report.
  void report(const Shortage& shortage);
  void report_full_subnet(const std::string& id);
  [[nodiscard]] bool in_stock(std::string_view type, const api::Market& market,
                              std::span<const Subnet> subnets) const;

  void count_addresses(const std::string& subnet_id, std::int64_t free);
  // Takes the zone's subnet with the most free addresses. A low count never refuses a launch.
  [[nodiscard]] std::optional<Hold> hold_addresses(std::span<const Subnet> subnets,
                                                   std::string_view zone, std::int64_t addresses);
  // Does nothing if the subnet has been counted since.
  void release(const Hold& hold);

  void set_reserved_free(const std::string& id, std::int64_t free);
  [[nodiscard]] std::int64_t reserved_free(std::string_view id) const;

  void set_shifted_zones(std::set<std::string, std::less<>> zones);
  [[nodiscard]] bool shifted(std::string_view zone) const { return shifted_.contains(zone); }

 private:
  struct Addresses {
    std::int64_t free = 0;
    std::uint64_t count_number = 0;
  };

  template <class Key>
  void remember(std::map<Key, Loop::Timer>& marks, const Key& key);

  Loop& loop_;
  std::function<void()> changed_;
  std::map<Shortage, Loop::Timer> shortages_;
  std::map<std::string, Loop::Timer> full_subnets_;
  std::map<std::string, Addresses> addresses_;
  std::map<std::string, std::int64_t, std::less<>> reserved_free_;
  std::set<std::string, std::less<>> shifted_;
};

}  // namespace tenon::aws
