#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.hpp"

namespace tenon::api {

enum class Operator { in, not_in, exists, does_not_exist, gt, lt, gte, lte };

[[nodiscard]] std::string_view name_of(Operator op);

// One `key operator values` line of a selector or of a list of requirements, as it was written.
struct Expression {
  std::string key;
  Operator op = Operator::in;
  std::vector<std::string> values;
  int min_values = 0;  // Only in pools and claims; 0 is unset.

  // Whether a label with this value, or with none, passes.
  [[nodiscard]] bool allows(std::optional<std::string_view> value) const;
  bool operator==(const Expression&) const = default;
};

// Expressions that must all hold. With none, it matches everything.
struct Selector {
  std::vector<Expression> expressions;

  [[nodiscard]] bool matches(const Labels& labels) const;
  bool operator==(const Selector&) const = default;
};

[[nodiscard]] Expression read_expression(Field field);
// As `read_expression`, for a rule about nodes: the key is normalised.
[[nodiscard]] Expression read_node_expression(Field field);
// `matchLabels` and `matchExpressions`. An absent selector, which matches nothing, gives nullopt.
[[nodiscard]] std::optional<Selector> read_label_selector(Field field);

[[nodiscard]] json::Object to_json(const Expression& expression);
// `topology.kubernetes.io/zone In [us-east-1a, us-east-1b]`; long lists are cut short.
[[nodiscard]] std::string describe(const Expression& expression);

}  // namespace tenon::api
