#include "base/yaml.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include <yaml-cpp/yaml.h>

#include "base/text.hpp"

namespace tenon {
namespace {

// Aliases let a small file stand for a huge one, or for an endless one.
constexpr std::size_t max_values = 5'000'000;
constexpr int max_depth = 200;

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::contains(words, text);
}

std::optional<std::int64_t> yaml_integer(std::string_view text) {
  const int sign = text.starts_with('-') ? -1 : 1;
  if (text.starts_with('-') || text.starts_with('+')) text.remove_prefix(1);
  int base = 10;
  if (text.size() > 1 && text[0] == '0') {
    const std::size_t marker = std::string_view("xob").find(text[1]);
    base = marker == std::string_view::npos ? 8 : std::array{16, 8, 2}[marker];
    if (marker != std::string_view::npos) text.remove_prefix(2);
  }
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value, base);
  if (error != std::errc{} || end != text.end() || value < 0) return std::nullopt;
  return sign * value;
}

json::Value scalar_value(const YAML::Node& node) {
  const std::string& text = node.Scalar();
  const bool quoted = node.Tag() == "!" || node.Tag() == "tag:yaml.org,2002:str";
  if (quoted || text.empty()) return json::Value(text);
  if (is_one_of(text, {"y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"})) {
    return true;
  }
  if (is_one_of(text,
                {"n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"})) {
    return false;
  }
  if (std::string_view("+-.0123456789").contains(text.front())) {
    std::string digits = text;
    std::erase(digits, '_');
    if (const auto integer = yaml_integer(digits)) return *integer;
    if (const auto number = parse_number(digits)) return *number;
  }
  return json::Value(text);
}

bool is_merge_key(const YAML::Node& key) { return key.Scalar() == "<<" && key.Tag() != "!"; }

class Converter {
 public:
  json::Value convert(const YAML::Node& node, int depth) {
    if (++values_ > max_values || depth > max_depth) {
      throw YAML::Exception(node.Mark(),
                            fmt::format("with its aliases expanded, the file has over {} values or "
                                        "over {} levels; split it, or remove the aliases",
                                        max_values, max_depth));
    }
    if (node.IsScalar()) return scalar_value(node);
    if (node.IsMap()) return convert_map(node, depth);
    if (!node.IsSequence()) return nullptr;
    json::Array array;
    for (const auto& item : node) array.push_back(convert(item, depth + 1));
    return array;
  }

 private:
  json::Object convert_map(const YAML::Node& node, int depth) {
    json::Object object;
    for (const auto& entry : node) {
      if (!entry.first.IsScalar()) {
        throw YAML::Exception(entry.first.Mark(),
                              "a key must be text; if this is a template, render it first");
      }
      json::Value value = convert(entry.second, depth + 1);
      if (!is_merge_key(entry.first)) {
        object[entry.first.Scalar()] = std::move(value);
        continue;
      }
      const json::Array sources = value.is_array() ? value.get_array() : json::Array(1, value);
      for (const json::Value& source : sources) {
        if (!source.is_object()) throw YAML::Exception(entry.first.Mark(), "`<<` needs a map");
        // The map's own keys win, and then earlier sources.
        for (const auto& member : source.get_object()) object.emplace(member.key(), member.value());
      }
    }
    return object;
  }

  std::size_t values_ = 0;
};

int line_of(const YAML::Node& node, std::span<const FieldPath::value_type> path, int line) {
  if (path.empty()) return line;
  if (const auto* const index = std::get_if<std::size_t>(&path.front())) {
    if (!node.IsSequence() || *index >= node.size()) return line;
    return line_of(node[*index], path.subspan(1), node[*index].Mark().line + 1);
  }
  if (!node.IsMap()) return line;
  for (const auto& entry : node) {
    if (entry.first.Scalar() == std::get<std::string>(path.front())) {
      return line_of(entry.second, path.subspan(1), entry.first.Mark().line + 1);
    }
  }
  return line;
}

}  // namespace

Result<std::vector<YamlDocument>> parse_yaml(std::string_view text) {
  try {
    std::vector<YamlDocument> documents;
    Converter converter;
    for (const YAML::Node& root : YAML::LoadAll(std::string(text))) {
      if (root.IsNull()) continue;
      documents.push_back({json::text(converter.convert(root, 0)), [root](const FieldPath& path) {
                             return line_of(root, path, root.Mark().line + 1);
                           }});
    }
    return documents;
  } catch (const YAML::Exception& error) {
    return fail(ErrorKind::invalid, "line {}: {}", error.mark.line + 1, error.msg);
  }
}

}  // namespace tenon
