#include "sandbox/aws/policy.hpp"

#include <algorithm>
#include <functional>

#include "base/text.hpp"
#include "sandbox/aws/glob.hpp"

namespace tenon::sandbox {
namespace {

bool equal(std::string_view wanted, std::string_view given) { return wanted == given; }

bool equal_in_any_case(std::string_view wanted, std::string_view given) {
  return lower_case(wanted) == lower_case(given);
}

template <class Order>
bool numeric(std::string_view wanted, std::string_view given) {
  const auto left = parse_number(given);
  const auto right = parse_number(wanted);
  return left && right && Order{}(*left, *right);
}

struct Operator {
  std::string_view name;
  bool (*compare)(std::string_view, std::string_view);
  bool negated = false;
};

constexpr Operator operators[] = {
    {"StringEquals", equal},
    {"StringNotEquals", equal, true},
    {"StringEqualsIgnoreCase", equal_in_any_case},
    {"StringNotEqualsIgnoreCase", equal_in_any_case, true},
    {"StringLike", glob_matches},
    {"StringNotLike", glob_matches, true},
    {"ArnEquals", glob_matches},
    {"ArnLike", glob_matches},
    {"ArnNotEquals", glob_matches, true},
    {"ArnNotLike", glob_matches, true},
    {"Bool", equal_in_any_case},
    {"NumericEquals", numeric<std::equal_to<>>},
    {"NumericNotEquals", numeric<std::equal_to<>>, true},
    {"NumericLessThan", numeric<std::less<>>},
    {"NumericLessThanEquals", numeric<std::less_equal<>>},
    {"NumericGreaterThan", numeric<std::greater<>>},
    {"NumericGreaterThanEquals", numeric<std::greater_equal<>>},
    {"Null", nullptr},
};

// IAM takes a single value wherever it takes a list.
std::vector<Field> one_or_many(Field field) {
  return field.type() == Field::Type::array ? field.items() : std::vector{field.required()};
}

std::vector<std::string> texts(Field field) {
  std::vector<std::string> all;
  for (const Field& item : one_or_many(field)) {
    all.push_back(item.type() == Field::Type::boolean ? item.text() : item.scalar());
  }
  return all;
}

}  // namespace

bool Policy::Patterns::match(std::string_view text) const {
  return negated != std::ranges::any_of(any_of, [&](const std::string& pattern) {
           return glob_matches(pattern, text);
         });
}

bool Policy::Condition::holds(const PolicyContext& context) const {
  std::vector<std::string_view> given;
  for (const auto& [name, value] : context) {
    if (equal_in_any_case(name, key)) given.emplace_back(value);
  }
  if (compare == nullptr) return std::ranges::contains(values, given.empty() ? "true" : "false");
  if (given.empty()) {
    return if_exists || over == Over::all_values || (negated && over == Over::one_value);
  }
  const auto passes = [&](std::string_view value) {
    return negated != std::ranges::any_of(values, [&](const std::string& wanted) {
             return compare(wanted, value);
           });
  };
  return over == Over::all_values ? std::ranges::all_of(given, passes)
                                  : std::ranges::any_of(given, passes);
}

Policy::Condition Policy::read_operator(std::string_view name, Field block) {
  Condition condition;
  if (name.starts_with("ForAllValues:")) condition.over = Condition::Over::all_values;
  if (name.starts_with("ForAnyValue:")) condition.over = Condition::Over::any_value;
  if (condition.over != Condition::Over::one_value) name.remove_prefix(name.find(':') + 1);
  constexpr std::string_view if_exists = "IfExists";
  condition.if_exists = name.ends_with(if_exists);
  if (condition.if_exists) name.remove_suffix(if_exists.size());

  const auto* const found = std::ranges::find(operators, name, &Operator::name);
  if (found == std::end(operators)) {
    block.reject("is not one of the String, Arn, Numeric, Bool and Null operators");
  }
  condition.compare = found->compare;
  condition.negated = found->negated;
  return condition;
}

Policy::Statement Policy::read_statement(Field object) {
  const auto patterns = [&](std::string_view key, std::string_view opposite) {
    const bool negated = static_cast<bool>(object[opposite]);
    return Patterns{texts(object[negated ? opposite : key]), negated};
  };
  const std::string_view effect = object["Effect"].view();
  if (effect != "Allow" && effect != "Deny") object["Effect"].reject("must be Allow or Deny");

  Statement statement{.allow = effect == "Allow",
                      .actions = patterns("Action", "NotAction"),
                      .resources = patterns("Resource", "NotResource")};
  for (std::string& action : statement.actions.any_of) action = lower_case(action);
  for (const auto& [name, block] : object["Condition"].members()) {
    Condition condition = read_operator(name, block);
    for (const auto& [key, values] : block.members()) {
      condition.key = key;
      condition.values = texts(values);
      statement.conditions.push_back(condition);
    }
  }
  return statement;
}

Result<Policy> Policy::parse(std::string_view document) {
  return read_json(document, [](Field root) {
    Policy policy;
    for (const Field& statement : one_or_many(root["Statement"])) {
      policy.statements_.push_back(read_statement(statement));
    }
    return policy;
  });
}

bool Policy::allows(std::string_view action, std::string_view resource,
                    const PolicyContext& context) const {
  const std::string name = lower_case(action);
  bool allowed = false;
  for (const Statement& statement : statements_) {
    const bool applies = statement.actions.match(name) && statement.resources.match(resource) &&
                         std::ranges::all_of(statement.conditions, [&](const Condition& condition) {
                           return condition.holds(context);
                         });
    if (applies && !statement.allow) return false;
    allowed = allowed || applies;
  }
  return allowed;
}

}  // namespace tenon::sandbox
