#include "api/requirements.hpp"

#include <algorithm>
#include <cassert>
#include <limits>

#include "api/instance_type.hpp"
#include "api/keys.hpp"
#include "base/text.hpp"

namespace tenon::api {
namespace {

using Limits = std::numeric_limits<std::int64_t>;

bool is_comparison(Operator op) {
  return op == Operator::gt || op == Operator::lt || op == Operator::gte || op == Operator::lte;
}

std::optional<std::int64_t> bound_of(const Expression& expression) {
  return expression.values.size() == 1 ? parse_integer(expression.values.front()) : std::nullopt;
}

void sort_distinct(std::vector<std::string>& values) {
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

}  // namespace

Requirement::Requirement(const Expression& expression)
    : key_(expression.key),
      min_values_(expression.min_values),
      finite_(expression.op == Operator::in || expression.op == Operator::does_not_exist),
      may_be_absent_(expression.allows(std::nullopt)) {
  const Operator op = expression.op;
  if (op == Operator::in || op == Operator::not_in) {
    values_ = expression.values;
    sort_distinct(values_);
  }
  if (!is_comparison(op)) return;

  const auto bound = bound_of(expression);
  if (!bound || (op == Operator::gt && *bound == Limits::max()) ||
      (op == Operator::lt && *bound == Limits::min())) {
    finite_ = true;
  } else if (op == Operator::gt || op == Operator::gte) {
    least_ = *bound + (op == Operator::gt ? 1 : 0);
  } else {
    most_ = *bound - (op == Operator::lt ? 1 : 0);
  }
}

bool Requirement::within_bounds(std::string_view value) const {
  if (!least_ && !most_) return true;
  const auto number = parse_integer(value);
  return number && *number >= least_.value_or(*number) && *number <= most_.value_or(*number);
}

bool Requirement::allows(std::optional<std::string_view> value) const {
  if (!value) return may_be_absent_;
  return std::ranges::binary_search(values_, *value, std::less<>()) == finite_ &&
         within_bounds(*value);
}

std::optional<std::string> Requirement::some_value() const {
  if (finite_) return values_.empty() ? std::nullopt : std::optional(values_.front());
  const std::int64_t last = most_.value_or(Limits::max());
  // Each failure uses up an excluded value, so this ends soon.
  for (std::int64_t number = std::max<std::int64_t>(0, least_.value_or(0)); number <= last;
       ++number) {
    if (std::string text = fmt::to_string(number); allows(text)) return text;
    if (number == last) break;
  }
  return std::nullopt;
}

bool Requirement::satisfiable() const { return may_be_absent_ || some_value(); }

void Requirement::intersect(const Requirement& other) {
  assert(key_ == other.key_);
  min_values_ = std::max(min_values_, other.min_values_);
  may_be_absent_ = may_be_absent_ && other.may_be_absent_;

  if (!finite_ && !other.finite_) {
    values_.insert(values_.end(), other.values_.begin(), other.values_.end());
    sort_distinct(values_);
    least_ = std::max(least_, other.least_);
    if (other.most_) most_ = std::min(*other.most_, most_.value_or(*other.most_));
    return;
  }
  std::vector<std::string> common;
  for (const std::string& value : finite_ ? values_ : other.values_) {
    if (allows(value) && other.allows(value)) common.push_back(value);
  }
  values_ = std::move(common);
  least_ = most_ = std::nullopt;
  finite_ = true;
}

std::vector<Expression> Requirement::expressions() const {
  assert(satisfiable());
  if (finite_ && values_.empty()) return {{key_, Operator::does_not_exist, {}, min_values_}};
  if (finite_) return {{key_, Operator::in, values_, min_values_}};

  std::vector<Expression> all;
  if (!values_.empty() || may_be_absent_) all.push_back({key_, Operator::not_in, values_});
  if (least_) all.push_back({key_, Operator::gte, {fmt::to_string(*least_)}});
  if (most_) all.push_back({key_, Operator::lte, {fmt::to_string(*most_)}});
  if (!may_be_absent_ && !least_ && !most_) all.push_back({key_, Operator::exists, {}});
  all.front().min_values = min_values_;
  return all;
}

Requirements::Requirements(std::span<const Expression> expressions) {
  for (const Expression& expression : expressions) add(expression);
}

void Requirements::add(const Requirement& requirement) {
  const auto place = std::ranges::lower_bound(by_key_, requirement.key(), {}, &Requirement::key);
  if (place != by_key_.end() && place->key() == requirement.key()) {
    place->intersect(requirement);
  } else {
    by_key_.insert(place, requirement);
  }
}

void Requirements::add(const Expression& expression) { add(Requirement(expression)); }

void Requirements::add(const Requirements& requirements) {
  for (const Requirement& requirement : requirements) add(requirement);
}

void Requirements::add(const Labels& labels) {
  for (const auto& [key, value] : labels) {
    add(Expression{std::string(normalize_key(key)), Operator::in, {value}});
  }
}

void Requirements::erase(std::string_view key) {
  std::erase_if(by_key_, [key](const Requirement& each) { return each.key() == key; });
}

const Requirement* Requirements::find(std::string_view key) const {
  const auto found = std::ranges::find(by_key_, key, &Requirement::key);
  return found == by_key_.end() ? nullptr : &*found;
}

bool Requirements::allows(std::string_view key, std::optional<std::string_view> value) const {
  const Requirement* const requirement = find(key);
  return requirement == nullptr || requirement->allows(value);
}

bool Requirements::matches(const Labels& labels) const {
  return std::ranges::all_of(
      by_key_, [&](const Requirement& each) { return each.allows(lookup(labels, each.key())); });
}

bool Requirements::satisfiable() const {
  return std::ranges::all_of(by_key_, &Requirement::satisfiable);
}

std::vector<Expression> Requirements::expressions() const {
  std::vector<Expression> all;
  for (const Requirement& requirement : by_key_) {
    std::ranges::move(requirement.expressions(), std::back_inserter(all));
  }
  return all;
}

std::optional<std::string> requirement_problem(const Expression& expression) {
  const std::string& key = expression.key;
  if (!is_qualified_name(key)) return fmt::format("{:?} is not a valid label key", key);
  if (is_restricted(key)) {
    return fmt::format("label {} is restricted; use a well-known label or one of your own", key);
  }
  for (const std::string& value : expression.values) {
    if (!is_label_value(value)) return fmt::format("{:?} is not a valid value for {}", value, key);
  }
  if (is_comparison(expression.op) && bound_of(expression).value_or(-1) < 0) {
    return fmt::format("{} needs exactly one whole number, 0 or more", describe(expression));
  }
  if (expression.op != Operator::in) return std::nullopt;

  const bool is_capacity_type = key == label::capacity_type;
  const auto usable = std::ranges::count_if(expression.values, [&](const std::string& value) {
    return !is_capacity_type || parse_capacity_type(value);
  });
  const int needed = std::max(1, expression.min_values);
  if (usable >= needed) return std::nullopt;
  return fmt::format("{} needs at least {} {}", describe(expression), needed,
                     is_capacity_type ? "of on-demand, spot and reserved"
                     : needed == 1    ? "value"
                                      : "values, as minValues says");
}

}  // namespace tenon::api
