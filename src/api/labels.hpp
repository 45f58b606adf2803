#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <boost/container/flat_map.hpp>

#include "base/field.hpp"

namespace tenon::api {

// Labels, annotations or tags.
using Labels = boost::container::flat_map<std::string, std::string, std::less<>>;

[[nodiscard]] std::optional<std::string_view> lookup(const Labels& labels, std::string_view key);
// The value, or empty if there is none.
[[nodiscard]] std::string_view value_of(const Labels& labels, std::string_view key);
void put(Labels& labels, std::string_view key, std::string_view value);
// Adds all of `top`, whose values win.
void overlay(Labels& labels, const Labels& top);

[[nodiscard]] Labels read_labels(Field field);
[[nodiscard]] json::Object to_json(const Labels& labels);

// Kubernetes' syntax for label and taint keys, and for label values.
[[nodiscard]] bool is_qualified_name(std::string_view text);
[[nodiscard]] bool is_label_value(std::string_view text);

}  // namespace tenon::api
