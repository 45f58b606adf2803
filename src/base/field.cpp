#include "base/field.hpp"

#include <bit>
#include <cmath>

#include <simdjson.h>

#include "base/text.hpp"

namespace tenon {

namespace dom = simdjson::dom;

struct FieldAccess {
  static dom::element element(const Field& field) {
    return std::bit_cast<dom::element>(field.element_);
  }

  static Field child(const Field& parent, dom::element value) {
    Field field;
    field.root_ = parent.root_;
    field.element_ = std::bit_cast<Field::Element>(value);
    field.present_ = !value.is_null();
    return field;
  }

  // Extends `path` from `at` down to `target`, if that lies below.
  static bool search(dom::element at, const Field::Element& target, FieldPath& path) {
    if (std::bit_cast<Field::Element>(at) == target) return true;
    const auto descend = [&](FieldPath::value_type step, dom::element into) {
      path.push_back(std::move(step));
      if (search(into, target, path)) return true;
      path.pop_back();
      return false;
    };
    if (at.is_object()) {
      for (const auto [key, value] : dom::object(at)) {
        if (descend(std::string(key), value)) return true;
      }
    } else if (at.is_array()) {
      std::size_t index = 0;
      for (const dom::element item : dom::array(at)) {
        if (descend(index++, item)) return true;
      }
    }
    return false;
  }
};

namespace {

[[noreturn]] void reject_type(const Field& field, std::string_view wanted) {
  switch (field.type()) {
    case Field::Type::array:
      field.reject(fmt::format("expected {}, found a list", wanted));
    case Field::Type::object:
      field.reject(fmt::format("expected {}, found a map", wanted));
    default:
      field.reject(fmt::format("expected {}, found {}", wanted, shorten(field.text(), 60)));
  }
}

template <class T>
T get_as(const Field& field, std::string_view wanted) {
  T value{};
  if (FieldAccess::element(field).get(value) != simdjson::SUCCESS) reject_type(field, wanted);
  return value;
}

}  // namespace

std::string format_path(const FieldPath& path) {
  std::string text;
  for (const auto& step : path) {
    if (const auto* const index = std::get_if<std::size_t>(&step)) {
      text += fmt::format("[{}]", *index);
    } else {
      text += (text.empty() ? "" : ".") + std::get<std::string>(step);
    }
  }
  return text;
}

FieldError::FieldError(FieldPath at, std::string why)
    : std::runtime_error(at.empty() ? why : format_path(at) + ": " + why),
      path(std::move(at)),
      problem(std::move(why)) {}

Field::Type Field::type() const {
  if (!present_) return Type::absent;
  const dom::element element = FieldAccess::element(*this);
  if (element.is_string()) return Type::string;
  if (element.is_object()) return Type::object;
  if (element.is_array()) return Type::array;
  return element.is_bool() ? Type::boolean : Type::number;
}

Field Field::operator[](std::string_view key) const {
  if (!present_) return *this;
  dom::element value;
  if (get_as<dom::object>(*this, "a map").at_key(key).get(value) == simdjson::SUCCESS) {
    return FieldAccess::child(*this, value);
  }
  Field missing = *this;
  missing.present_ = false;
  missing.missing_key_ = key;
  return missing;
}

std::vector<Field> Field::items() const {
  std::vector<Field> all;
  if (!present_) return all;
  const auto array = get_as<dom::array>(*this, "a list");
  all.reserve(array.size());
  for (const dom::element item : array) all.push_back(FieldAccess::child(*this, item));
  return all;
}

std::vector<Field::Member> Field::members() const {
  std::vector<Member> all;
  if (!present_) return all;
  const auto object = get_as<dom::object>(*this, "a map");
  all.reserve(object.size());
  for (const auto [key, value] : object) all.push_back({key, FieldAccess::child(*this, value)});
  return all;
}

std::string_view Field::view() const {
  if (!present_) return {};
  const dom::element element = FieldAccess::element(*this);
  if (element.is_string()) return element.get_string().value_unsafe();
  if (element.is_object() || element.is_array()) reject_type(*this, "text");
  reject(fmt::format("expected text, found {}; put it in quotes", text()));
}

std::string Field::string(std::string_view fallback) const {
  return std::string(present_ ? view() : fallback);
}

std::vector<std::string> Field::strings() const {
  return each([](Field item) { return item.string(); });
}

std::int64_t Field::integer(std::int64_t fallback) const {
  if (!present_) return fallback;
  // Some tools write 3 as 3.0, which Kubernetes accepts.
  if (const dom::element element = FieldAccess::element(*this);
      element.type() == dom::element_type::DOUBLE) {
    const double value = element.get_double().value_unsafe();
    if (value == std::trunc(value) && std::abs(value) < 0x1p53) {
      return static_cast<std::int64_t>(value);
    }
  }
  return get_as<std::int64_t>(*this, "a whole number");
}

double Field::number(double fallback) const {
  return present_ ? get_as<double>(*this, "a number") : fallback;
}

bool Field::boolean(bool fallback) const {
  return present_ ? get_as<bool>(*this, "true or false") : fallback;
}

std::optional<std::int64_t> Field::optional_integer() const {
  return present_ ? std::optional(integer()) : std::nullopt;
}

std::optional<Time> Field::time() const {
  if (!present_) return std::nullopt;
  const auto parsed = parse_time(view());
  if (!parsed) reject_type(*this, "a time such as 2026-01-31T12:00:00Z");
  return parsed;
}

std::optional<Duration> Field::duration() const {
  if (!present_) return std::nullopt;
  const auto parsed = parse_duration(scalar());
  if (!parsed) reject_type(*this, "a duration such as 30s, 10m or 1h30m");
  return parsed;
}

std::string Field::scalar() const { return type() == Type::number ? text() : string(); }

std::string Field::text() const {
  return present_ ? simdjson::minify(FieldAccess::element(*this)) : "null";
}

json::Value Field::value() const {
  const dom::element element = FieldAccess::element(*this);
  switch (type()) {
    case Type::absent:
      return nullptr;
    case Type::boolean:
      return boolean();
    case Type::string:
      return json::Value(view());
    case Type::number:
      if (element.is_int64()) return integer();
      if (element.is_uint64()) return element.get_uint64().value_unsafe();
      return number();
    case Type::array: {
      json::Array array;
      for (const Field& item : items()) array.push_back(item.value());
      return array;
    }
    case Type::object: {
      json::Object object;
      for (const auto& [key, member] : members()) object[key] = member.value();
      return object;
    }
  }
  std::unreachable();
}

Field Field::required() const {
  if (!present_) reject("this field is required");
  return *this;
}

void Field::reject(std::string problem) const { throw FieldError(path(), std::move(problem)); }

FieldPath Field::path() const {
  FieldPath steps;
  FieldAccess::search(std::bit_cast<dom::element>(root_), element_, steps);
  if (!missing_key_.empty()) steps.emplace_back(std::string(missing_key_));
  return steps;
}

struct Document::Parser {
  dom::parser parser;
};

Document::Document() : parser_(std::make_unique<Parser>()) {}
Document::Document(Document&&) noexcept = default;
Document& Document::operator=(Document&&) noexcept = default;
Document::~Document() = default;

Result<Field> Document::parse(std::string_view text) {
  dom::element root;
  if (const auto error = parser_->parser.parse(text.begin(), text.size()).get(root)) {
    return fail(ErrorKind::invalid, "not valid JSON: {}", simdjson::error_message(error));
  }
  Field top;
  top.root_ = std::bit_cast<Field::Element>(root);
  return FieldAccess::child(top, root);
}

}  // namespace tenon
