#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/selector.hpp"

namespace tenon::api {

// What any number of expressions on one key allow together: a finite set of values, or everything
// but a finite set within optional integer bounds. Whether the label may be absent is tracked
// apart, so that a contradiction is never mistaken for DoesNotExist.
class Requirement {
 public:
  explicit Requirement(const Expression& expression);

  [[nodiscard]] const std::string& key() const { return key_; }
  [[nodiscard]] int min_values() const { return min_values_; }
  void set_min_values(int count) { min_values_ = count; }

  // If finite, `values` are the allowed ones; if not, the excluded ones. Sorted.
  [[nodiscard]] bool finite() const { return finite_; }
  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }

  // Whether a label with this value, or with none, passes.
  [[nodiscard]] bool allows(std::optional<std::string_view> value) const;
  // The least allowed value; from an open set, the least allowed non-negative integer.
  [[nodiscard]] std::optional<std::string> some_value() const;
  [[nodiscard]] bool satisfiable() const;

  void intersect(const Requirement& other);

  // Expressions that allow exactly the same. Only for a satisfiable requirement.
  [[nodiscard]] std::vector<Expression> expressions() const;
  bool operator==(const Requirement&) const = default;

 private:
  [[nodiscard]] bool within_bounds(std::string_view value) const;

  std::string key_;
  std::vector<std::string> values_;
  std::optional<std::int64_t> least_, most_;
  int min_values_ = 0;
  bool finite_ = false;
  bool may_be_absent_ = false;
};

// One requirement per key, in key order.
class Requirements {
 public:
  Requirements() = default;
  explicit Requirements(std::span<const Expression> expressions);

  // Each narrows what is already there. A label counts as `In` with one value.
  void add(const Requirement& requirement);
  void add(const Expression& expression);
  void add(const Requirements& requirements);
  void add(const Labels& labels);
  void erase(std::string_view key);

  [[nodiscard]] const Requirement* find(std::string_view key) const;
  // A key with no requirement allows anything.
  [[nodiscard]] bool allows(std::string_view key, std::optional<std::string_view> value) const;
  // Whether a node with exactly these labels passes.
  [[nodiscard]] bool matches(const Labels& labels) const;
  [[nodiscard]] bool satisfiable() const;
  [[nodiscard]] std::vector<Expression> expressions() const;

  [[nodiscard]] bool empty() const { return by_key_.empty(); }
  [[nodiscard]] auto begin() const { return by_key_.begin(); }
  [[nodiscard]] auto end() const { return by_key_.end(); }
  bool operator==(const Requirements&) const = default;

 private:
  std::vector<Requirement> by_key_;
};

// Why no new node can be asked for with this expression, if that is so: bad syntax, a restricted
// key, a bound that is no integer, too few values, or only unknown capacity types.
[[nodiscard]] std::optional<std::string> requirement_problem(const Expression& expression);

}  // namespace tenon::api
