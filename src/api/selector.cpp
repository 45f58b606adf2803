#include "api/selector.hpp"

#include <fmt/ranges.h>

#include "api/choice.hpp"
#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::api {
namespace {

constexpr auto operator_names = std::to_array<std::string_view>(
    {"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt", "Gte", "Lte"});

}  // namespace

std::string_view name_of(Operator op) { return operator_names[std::to_underlying(op)]; }

bool Expression::allows(std::optional<std::string_view> value) const {
  if (!value) return op == Operator::not_in || op == Operator::does_not_exist;
  if (op == Operator::in || op == Operator::not_in) {
    return std::ranges::contains(values, *value) == (op == Operator::in);
  }
  if (op == Operator::exists || op == Operator::does_not_exist) return op == Operator::exists;

  const auto number = parse_integer(*value);
  const auto bound = values.size() == 1 ? parse_integer(values.front()) : std::nullopt;
  if (!number || !bound) return false;
  if (*number == *bound) return op == Operator::gte || op == Operator::lte;
  return (*number > *bound) == (op == Operator::gt || op == Operator::gte);
}

bool Selector::matches(const Labels& labels) const {
  return std::ranges::all_of(expressions, [&](const Expression& expression) {
    return expression.allows(lookup(labels, expression.key));
  });
}

Expression read_expression(Field field) {
  return {.key = field["key"].required().string(),
          .op = read_choice<Operator>(field["operator"], operator_names),
          .values = field["values"].strings(),
          .min_values = static_cast<int>(field["minValues"].integer())};
}

Expression read_node_expression(Field field) {
  Expression expression = read_expression(field);
  expression.key = std::string(normalize_key(expression.key));
  return expression;
}

std::optional<Selector> read_label_selector(Field field) {
  if (!field) return std::nullopt;
  Selector selector;
  for (const auto& [key, value] : read_labels(field["matchLabels"])) {
    selector.expressions.push_back({key, Operator::in, {value}});
  }
  for (const Field& item : field["matchExpressions"].items()) {
    selector.expressions.push_back(read_expression(item));
  }
  return selector;
}

json::Object to_json(const Expression& expression) {
  json::Object object{{"key", expression.key}, {"operator", name_of(expression.op)}};
  if (!expression.values.empty()) {
    object["values"] = json::Array(expression.values.begin(), expression.values.end());
  }
  if (expression.min_values > 0) object["minValues"] = expression.min_values;
  return object;
}

std::string describe(const Expression& expression) {
  constexpr std::size_t shown = 6;
  const std::span values = expression.values;
  std::string text = fmt::format("{} {}", expression.key, name_of(expression.op));
  if (values.empty()) return text;
  text += fmt::format(" [{}", fmt::join(values.first(std::min(shown, values.size())), ", "));
  if (values.size() > shown) text += fmt::format(" and {} more", values.size() - shown);
  return text + ']';
}

}  // namespace tenon::api
