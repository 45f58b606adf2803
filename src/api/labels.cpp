#include "api/labels.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tenon::api {
namespace {

bool is_lower_or_digit(char c) { return (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9'); }
bool is_alphanumeric(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

// Starts and ends with an `edge` character, and has only those and `inner` ones between.
bool is_word(std::string_view text, bool (*edge)(char), std::string_view inner) {
  return !text.empty() && edge(text.front()) && edge(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return edge(c) || inner.contains(c); });
}

bool is_domain(std::string_view text) {
  return !text.empty() && text.size() <= 253 &&
         std::ranges::all_of(split(text, '.'), [](std::string_view part) {
           return is_word(part, is_lower_or_digit, "-");
         });
}

}  // namespace

std::optional<std::string_view> lookup(const Labels& labels, std::string_view key) {
  const auto found = labels.find(key);
  if (found == labels.end()) return std::nullopt;
  return found->second;
}

std::string_view value_of(const Labels& labels, std::string_view key) {
  return lookup(labels, key).value_or("");
}

void put(Labels& labels, std::string_view key, std::string_view value) {
  // The views may point into `labels`, which moves when it grows.
  std::string copy(value);
  labels[std::string(key)] = std::move(copy);
}

void overlay(Labels& labels, const Labels& top) {
  for (const auto& [key, value] : top) put(labels, key, value);
}

Labels read_labels(Field field) {
  const std::vector<Field::Member> members = field.members();
  Labels labels;
  labels.reserve(members.size());
  for (const auto& [key, value] : members) put(labels, key, value.view());
  return labels;
}

json::Object to_json(const Labels& labels) {
  json::Object object(labels.size());
  for (const auto& [key, value] : labels) object[key] = value;
  return object;
}

bool is_qualified_name(std::string_view text) {
  if (const std::size_t slash = text.find('/'); slash != std::string_view::npos) {
    if (!is_domain(text.substr(0, slash))) return false;
    text.remove_prefix(slash + 1);
  }
  return !text.empty() && is_label_value(text);
}

bool is_label_value(std::string_view text) {
  return text.empty() || (text.size() <= 63 && is_word(text, is_alphanumeric, "-_."));
}

}  // namespace tenon::api
