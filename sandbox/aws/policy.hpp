#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/field.hpp"

namespace tenon::sandbox {

// The condition keys of one request. Keys are compared without regard to case.
using PolicyContext = std::multimap<std::string, std::string>;

// An IAM identity policy.
class Policy {
 public:
  [[nodiscard]] static Result<Policy> parse(std::string_view document);

  // Whether some statement allows it and none denies it.
  [[nodiscard]] bool allows(std::string_view action, std::string_view resource,
                            const PolicyContext& context = {}) const;

 private:
  struct Patterns {
    std::vector<std::string> any_of;
    bool negated = false;

    [[nodiscard]] bool match(std::string_view text) const;
  };
  struct Condition {
    enum class Over { one_value, any_value, all_values };
    using Compare = bool (*)(std::string_view wanted, std::string_view given);

    std::string key;
    std::vector<std::string> values;
    Compare compare = nullptr;  // Null for the operator `Null`.
    bool negated = false;
    bool if_exists = false;
    Over over = Over::one_value;

    [[nodiscard]] bool holds(const PolicyContext& context) const;
  };
  struct Statement {
    bool allow = false;
    Patterns actions;
    Patterns resources;
    std::vector<Condition> conditions;
  };

  static Condition read_operator(std::string_view name, Field block);
  static Statement read_statement(Field object);

  std::vector<Statement> statements_;
};

}  // namespace tenon::sandbox
