#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <boost/dynamic_bitset.hpp>
#include <boost/unordered/unordered_flat_map.hpp>

#include "engine/verify.hpp"

// The verifier's view of a node. EC2 has yet to choose what a new node is, so every question about
// one is answered with the set of launches for which it holds.
namespace tenon::engine::verifier {

// One bit for each entry of a `Menu`. A node that exists has a single launch.
using Launches = boost::dynamic_bitset<>;
// A label's value, or none if it is absent.
using Value = std::optional<std::string_view>;

// The offerings of a catalogue that can be launched now.
class Menu {
 public:
  struct Entry {
    const api::Offering* offering = nullptr;
    std::size_t type = 0;  // Its position in the catalogue.
    std::size_t market = 0;
    std::size_t last_of_type = 0;  // Entries of one type are adjacent.
  };

  explicit Menu(const api::Catalog& catalog);

  [[nodiscard]] const api::Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const std::vector<Entry>& entries() const { return entries_; }
  // Whether the label comes from the instance type or the market.
  [[nodiscard]] bool decides(std::string_view key) { return !column(key).by_value.empty(); }
  [[nodiscard]] Launches where(const api::Expression& expression);
  [[nodiscard]] std::vector<Value> values(std::string_view key, Launches launches);
  [[nodiscard]] std::vector<std::size_t> types(const Launches& launches) const;
  // By type.
  [[nodiscard]] const std::vector<std::int64_t>& allocatable(const std::string& resource);

 private:
  using Runs = std::vector<std::pair<std::size_t, std::size_t>>;  // Of entries: first and count.
  using Answers = std::vector<std::pair<api::Expression, Launches>>;

  // One label across the menu.
  struct Column {
    std::vector<Value> of_market;
    std::vector<Value> of_type;
    boost::unordered_flat_map<std::string_view, Runs> by_value;
    std::map<std::pair<std::size_t, std::string>, Answers> answers;

    [[nodiscard]] Value of(const Entry& entry) const {
      return of_market[entry.market] ? of_market[entry.market] : of_type[entry.type];
    }
  };

  Column& column(std::string_view key);

  const api::Catalog& catalog_;
  std::vector<Entry> entries_;
  std::vector<const api::Market*> markets_;
  std::map<std::string, Column, std::less<>> columns_;
  std::map<std::string, std::vector<std::int64_t>> allocatable_;
};

struct Site {
  explicit Site(const ExistingNode& node);
  Site(const NewNode& node, std::size_t position, const api::NodePool& pool, Menu& pool_menu);

  [[nodiscard]] Launches where(const api::Expression& expression) const;
  // Where any one of the terms holds. With no terms, everywhere.
  [[nodiscard]] Launches where(std::span<const api::NodeTerm> terms) const;
  // Where the pod's node selector and required node affinity hold.
  [[nodiscard]] Launches where(const api::PodShape& pod) const;
  // Every value that the label has in some of these launches.
  [[nodiscard]] std::vector<Value> values(std::string_view key, const Launches& among) const;
  // The first taint that keeps such a pod off.
  [[nodiscard]] const api::Taint* repels(std::span<const api::Toleration> tolerations) const;
  [[nodiscard]] Fault fault(std::string_view problem) const;

  std::string name;
  const ExistingNode* existing = nullptr;
  const NewNode* planned = nullptr;
  std::optional<std::size_t> new_node;
  Menu* menu = nullptr;  // Only for a new node.
  Launches launches;
  std::span<const api::Taint> taints;
  std::span<const api::PodPtr> bound;
  std::vector<const api::Pod*> placed;
};

}  // namespace tenon::engine::verifier
