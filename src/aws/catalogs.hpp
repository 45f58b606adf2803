#pragma once

#include <functional>
#include <map>
#include <vector>

#include "aws/inventory.hpp"
#include "aws/stock.hpp"

namespace tenon::aws {

using CatalogPtr = std::shared_ptr<const api::Catalog>;

// Each class's catalogue, built when it is asked for and kept until something in it changes.
class Catalogs {
 public:
  explicit Catalogs(Context& context);

  [[nodiscard]] Result<CatalogPtr> of(const ClassPtr& node_class);
  // For a class whose status has not been stored yet. Nothing is kept.
  [[nodiscard]] Result<CatalogPtr> build(const NodeClass& node_class) const;
  void on_change(std::function<void()> listener) { listeners_.push_back(std::move(listener)); }

  // What the status has no place for. Until the class's reconciler has told both, a class that
  // selects reservations or a placement group has no catalogue.
  void set_placement_group(const NodeClass& node_class, PlacementGroup group);
  void set_reservations_counted(const NodeClass& node_class);
  // Null if the class selects none, or it has not been found.
  [[nodiscard]] const PlacementGroup* placement_group(const NodeClass& node_class) const;

  [[nodiscard]] Inventory& inventory() { return inventory_; }
  [[nodiscard]] const Inventory& inventory() const { return inventory_; }
  [[nodiscard]] Stock& stock() { return stock_; }

 private:
  struct Entry {
    ClassPtr built_from;
    CatalogPtr catalog;
    std::optional<PlacementGroup> group;
    std::int64_t group_generation = 0;
    bool reservations_counted = false;
  };

  void invalidate();
  void announce();

  Context& context_;
  std::map<std::string, Entry> by_uid_;
  std::vector<std::function<void()>> listeners_;
  Loop::Timer announcement_;
  Stock stock_;
  Inventory inventory_;
};

}  // namespace tenon::aws
