#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "api/labels.hpp"

namespace tenon::aws {

// The form that EC2, IAM and STS take a call in. Lists count from 1: `Filter.1.Value.1`.
class Query {
 public:
  Query() = default;
  explicit Query(std::string_view action) : action_(action) {}

  template <class T>
  Query& add(std::string_view key, const T& value) {
    return add_text(key, fmt::to_string(value));
  }
  // Leaves out what is unset, empty or zero.
  template <class T>
  Query& add_if(std::string_view key, const std::optional<T>& value) {
    return value ? add(key, *value) : *this;
  }
  template <class T>
  Query& add_if(std::string_view key, const T& value) {
    return value == T{} ? *this : add(key, value);
  }
  Query& add_list(std::string_view key, std::span<const std::string> values);
  Query& add_tags(std::string_view key, const api::Labels& tags);
  // One entry of a list of tag specifications; `key` ends in its number.
  Query& tag_resource(std::string_view key, std::string_view resource, const api::Labels& tags);

  // A resource must pass every filter, with any one of its values.
  Query& filter(std::string_view name, std::span<const std::string> values);
  Query& filter(std::string_view name, std::string_view value);

  [[nodiscard]] const std::string& action() const { return action_; }
  // Each parameter as `&key=value`.
  [[nodiscard]] const std::string& parameters() const { return parameters_; }

 private:
  Query& add_text(std::string_view key, std::string_view value);

  std::string action_;
  std::string parameters_;
  int filters_ = 0;
};

}  // namespace tenon::aws
