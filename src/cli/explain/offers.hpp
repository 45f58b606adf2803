#pragma once

#include <memory>
#include <vector>

#include "engine/snapshot.hpp"

namespace tenon::cli {

// One way to launch a node. The pointers lead into the catalogue.
struct Choice {
  const api::InstanceType* type = nullptr;
  const api::Offering* offering = nullptr;

  // `m5.large spot`
  [[nodiscard]] std::string name() const;
  [[nodiscard]] std::string price() const;
  // The first of `rules` that it does not meet, or null. Custom labels are no part of it.
  [[nodiscard]] const api::Expression* broken(const std::vector<api::Expression>& rules) const;
};

// All that the pool could launch if it had these requirements, cheapest first.
[[nodiscard]] std::vector<Choice> choices_under(api::NodePool pool,
                                                std::vector<api::Expression> requirements,
                                                std::shared_ptr<const api::Catalog> catalog);

[[nodiscard]] std::size_t count_types(const std::vector<Choice>& choices);

}  // namespace tenon::cli
