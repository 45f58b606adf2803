#include "cli/check/cel.hpp"

#include <algorithm>
#include <cctype>
#include <compare>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <boost/algorithm/string/replace.hpp>

#include "api/resources.hpp"
#include "base/text.hpp"
#include "cli/check/pattern.hpp"

namespace tenon::cli {
namespace {
namespace cel {

using json::Value;
using Values = std::vector<Value>;

struct Undecided {};
struct SyntaxError {
  std::string problem;
};

// The variables in scope, innermost first.
struct Scope {
  std::string_view name;
  const Value& value;
  const Scope* outer;
};
using Expression = std::function<Value(const Scope&)>;

template <class T>
const T& known(const T* value) {
  if (value == nullptr) throw Undecided();
  return *value;
}

bool truth(const Value& value) { return known(value.if_bool()); }
std::string_view text(const Value& value) { return known(value.if_string()); }

double number(const Value& value) {
  if (!value.is_number()) throw Undecided();
  return value.to_number<double>();
}

// A list's items, or a map's keys.
json::Array elements(const Value& value) {
  if (!value.is_object()) return known(value.if_array());
  json::Array keys;
  for (const auto& member : value.get_object()) keys.emplace_back(member.key());
  return keys;
}

Value member(const Value& object, std::string_view key) {
  return known(known(object.if_object()).if_contains(key));
}

// A method's first argument is the value that it is called on.
const std::map<std::string_view, std::pair<std::size_t, Value (*)(const Values&)>> functions{
    {"contains", {2, [](const Values& v) -> Value { return text(v[0]).contains(text(v[1])); }}},
    {"startsWith",
     {2, [](const Values& v) -> Value { return text(v[0]).starts_with(text(v[1])); }}},
    {"endsWith", {2, [](const Values& v) -> Value { return text(v[0]).ends_with(text(v[1])); }}},
    {"lowerAscii", {1, [](const Values& v) { return Value(lower_case(text(v[0]))); }}},
    {"matches",
     {2,
      [](const Values& v) -> Value { return search_pattern(text(v[1]), text(v[0])).has_value(); }}},
    {"find",
     {2,
      [](const Values& v) { return Value(search_pattern(text(v[1]), text(v[0])).value_or("")); }}},
    {"replace",
     {3,
      [](const Values& v) {
        return Value(
            boost::algorithm::replace_all_copy(std::string(text(v[0])), text(v[1]), text(v[2])));
      }}},
    {"size",
     {1,
      [](const Values& v) -> Value {
        return v[0].is_string() ? std::ssize(text(v[0])) : std::ssize(elements(v[0]));
      }}},
    {"int",
     {1,
      [](const Values& v) -> Value {
        const auto parsed = parse_integer(text(v[0]));
        return known(parsed ? &*parsed : nullptr);
      }}},
    {"quantity",
     {1,
      [](const Values& v) -> Value {
        const std::int64_t amount = api::parse_amount(api::resource::cpu, text(v[0])).value_or(-1);
        return known(amount >= 0 ? &amount : nullptr);
      }}},
    {"isLessThan", {2, [](const Values& v) -> Value { return number(v[0]) < number(v[1]); }}},
};

Value apply_operator(std::string_view op, const Value& left, const Value& right) {
  if (op == "==") return left == right;
  if (op == "!=") return left != right;
  if (op == "in") return std::ranges::contains(elements(right), left);
  if (op == "+") return Value(fmt::format("{}{}", text(left), text(right)));
  const std::partial_ordering order = number(left) <=> number(right);
  return op == "<" ? order < 0 : op == "<=" ? order <= 0 : op == ">" ? order > 0 : order >= 0;
}

// As in CEL, a term that gives `decisive` settles it even if another cannot be judged.
template <class Terms, class Judge>
bool settle(bool decisive, const Terms& terms, Judge judge) {
  bool in_doubt = false;
  for (const auto& term : terms) {
    try {
      if (judge(term) == decisive) return decisive;
    } catch (const Undecided&) {
      in_doubt = true;
    }
  }
  if (in_doubt) throw Undecided();
  return !decisive;
}

Expression comprehension(std::string macro, Expression range, std::string variable,
                         Expression test) {
  return [=](const Scope& scope) -> Value {
    const json::Array all = elements(range(scope));
    const auto passes = [&](const Value& each) { return truth(test({variable, each, &scope})); };
    if (macro == "all" || macro == "exists") return settle(macro == "exists", all, passes);
    json::Array kept;
    std::ranges::copy_if(all, std::back_inserter(kept), passes);
    return macro == "filter" ? Value(kept) : Value(kept.size() == 1);
  };
}

Values evaluate_each(const std::vector<Expression>& expressions, const Scope& scope) {
  Values values;
  for (const Expression& each : expressions) values.push_back(each(scope));
  return values;
}

Expression call(const std::string& name, std::vector<Expression> arguments) {
  const auto found = functions.find(name);
  if (found == functions.end() || found->second.first != arguments.size()) {
    throw SyntaxError{fmt::format("no function {} takes {} arguments", name, arguments.size())};
  }
  return [function = found->second.second, arguments](const Scope& scope) {
    return function(evaluate_each(arguments, scope));
  };
}

Expression constant(Value value) {
  return [value](const Scope&) { return value; };
}

// Recursive descent, from the loosest operator to the tightest.
class Parser {
 public:
  explicit Parser(std::string_view source) : rest_(source) {}

  Expression whole() {
    Expression parsed = conditional();
    if (!trim(rest_).empty()) throw SyntaxError{fmt::format("cannot read {:?}", rest_)};
    return parsed;
  }

 private:
  static bool is_word_letter(char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
  }

  bool take(std::string_view token) {
    rest_ = trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) throw SyntaxError{fmt::format("expected {} at {:?}", token, rest_)};
  }

  std::string word() {
    rest_ = trim(rest_);
    std::string found(rest_.begin(), std::ranges::find_if_not(rest_, is_word_letter));
    if (found.empty()) throw SyntaxError{fmt::format("expected a name at {:?}", rest_)};
    rest_.remove_prefix(found.size());
    return found;
  }

  std::vector<Expression> list_until(std::string_view end, std::vector<Expression> list = {}) {
    if (take(end)) return list;
    do {
      list.push_back(conditional());
    } while (take(","));
    expect(end);
    return list;
  }

  Expression conditional() {
    Expression test = logical("||");
    if (!take("?")) return test;
    const Expression if_so = logical("||");
    expect(":");
    return [test, if_so, if_not = conditional()](const Scope& scope) {
      return truth(test(scope)) ? if_so(scope) : if_not(scope);
    };
  }

  Expression logical(std::string_view op) {
    std::vector<Expression> terms;
    do {
      terms.push_back(op == "||" ? logical("&&")
                                 : binary({"==", "!=", "<=", ">=", "<", ">", "in"}));
    } while (take(op));
    if (terms.size() == 1) return terms.front();
    return [terms, op](const Scope& scope) -> Value {
      return settle(op == "||", terms, [&](const Expression& term) { return truth(term(scope)); });
    };
  }

  Expression binary(const std::vector<std::string_view>& operators) {
    const auto operand = [&] { return operators.front() == "+" ? unary() : binary({"+"}); };
    Expression left = operand();
    while (true) {
      const auto op =
          std::ranges::find_if(operators, [this](std::string_view each) { return take(each); });
      if (op == operators.end()) return left;
      left = [op = *op, left, right = operand()](const Scope& scope) {
        return apply_operator(op, left(scope), right(scope));
      };
    }
  }

  Expression unary() {
    if (take("!"))
      return [inner = unary()](const Scope& scope) -> Value { return !truth(inner(scope)); };
    Expression base = primary();
    while (true) {
      if (take(".")) {
        base = selection(base);
      } else if (take("[")) {
        base = indexing(base);
      } else {
        return base;
      }
    }
  }

  Expression selection(const Expression& base) {
    const std::string name = word();
    if (!take("(")) return [base, name](const Scope& scope) { return member(base(scope), name); };
    if (name != "all" && name != "exists" && name != "exists_one" && name != "filter") {
      return call(name, list_until(")", {base}));
    }
    const std::string variable = word();
    expect(",");
    variables_.push_back(variable);
    const Expression test = conditional();
    variables_.pop_back();
    expect(")");
    return comprehension(name, base, variable, test);
  }

  Expression indexing(const Expression& base) {
    const Expression index = conditional();
    expect("]");
    return [base, index](const Scope& scope) -> Value {
      const Value all = base(scope);
      const Value at = index(scope);
      if (all.is_object()) return member(all, text(at));
      return known(
          known(all.if_array()).if_contains(static_cast<std::size_t>(known(at.if_int64()))));
    };
  }

  Expression primary() {
    if (take("(")) {
      Expression inner = conditional();
      expect(")");
      return inner;
    }
    if (take("[")) {
      return [items = list_until("]")](const Scope& scope) {
        const Values values = evaluate_each(items, scope);
        return Value(json::Array(values.begin(), values.end()));
      };
    }
    if (take("'")) {
      const std::string_view quoted = rest_.substr(0, rest_.find_first_of("'\\"));
      rest_.remove_prefix(quoted.size());
      expect("'");
      return constant(Value(quoted));
    }
    const std::string name = word();
    if (const auto integer = parse_integer(name)) return constant(Value(*integer));
    if (name == "true" || name == "false") return constant(Value(name == "true"));
    if (!take("(")) return variable(name);
    if (name != "has") return call(name, list_until(")"));
    const Expression field = conditional();
    expect(")");
    return [field](const Scope& scope) {
      try {
        return Value(!field(scope).is_null());
      } catch (const Undecided&) {
        return Value(false);
      }
    };
  }

  [[nodiscard]] Expression variable(const std::string& name) const {
    if (!std::ranges::contains(variables_, name)) throw SyntaxError{name + " is not defined"};
    return [name](const Scope& scope) {
      const Scope* found = &scope;
      while (found->name != name) found = found->outer;
      return found->value;
    };
  }

  std::string_view rest_;
  std::vector<std::string> variables_{"self"};
};

}  // namespace cel
}  // namespace

Result<CelRule> compile_cel(std::string_view source) try {
  // Such a rule is about a change, and a file has no earlier state.
  if (source.contains("oldSelf")) return [](const json::Value&) { return false; };
  return [holds = cel::Parser(source).whole()](const json::Value& self) {
    try {
      return !cel::truth(holds({"self", self, nullptr}));
    } catch (const cel::Undecided&) {
      return false;
    }
  };
} catch (const cel::SyntaxError& error) {
  return fail(ErrorKind::invalid, "{}", error.problem);
}

}  // namespace tenon::cli
