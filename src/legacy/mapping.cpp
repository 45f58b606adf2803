#include "legacy/mapping.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "api/node_pool.hpp"
#include "base/text.hpp"

namespace tenon::legacy {
namespace {

// The same whether or not the object is an item of a list.
std::string path_in_object(Field field) {
  const FieldPath path = field.path();
  return format_path({std::ranges::find(path, FieldPath::value_type("spec")), path.end()});
}

}  // namespace

void Mapped::note(Field source, std::string_view change) {
  changes.push_back(fmt::format("{}: {}", path_in_object(source), change));
}

void Mapped::warn(Field source, std::string_view reason, std::string_view problem) {
  warnings.push_back({std::string(reason), fmt::format("{}: {}", path_in_object(source), problem)});
}

void Mapped::take_remarks(const Mapped& other) {
  warnings.append_range(other.warnings);
  changes.append_range(other.changes);
}

void reject_unknown(Field object, std::span<const std::string_view> known) {
  for (const auto& [key, value] : object.members()) {
    if (!value || std::ranges::contains(known, key)) continue;
    value.reject(fmt::format("there is no such field here; remove it, or write one of {}",
                             fmt::join(known, ", ")));
  }
}

void copy_fields(Field from, Names names, json::Object& to) {
  for (const std::string_view name : names) {
    if (const Field field = from[name]) to[name] = field.value();
  }
}

json::Object& object_in(json::Object& parent, std::string_view key) {
  json::Value& child = parent[key];
  return child.is_object() ? child.get_object() : child.emplace_object();
}

void reject_named_field(Field base, std::string_view problem) {
  const std::size_t space = problem.find(' ');
  std::string_view name = problem.substr(0, space);
  if (name.ends_with(':')) name.remove_suffix(1);
  FieldPath path = base.path();
  for (const std::string_view step : split(name, '.')) {
    const std::size_t bracket = step.find('[');
    path.emplace_back(std::string(step.substr(0, bracket)));
    if (bracket == std::string_view::npos) continue;
    const auto index = parse_integer(step.substr(bracket + 1, step.size() - bracket - 2));
    path.emplace_back(static_cast<std::size_t>(index.value_or(0)));
  }
  throw FieldError(std::move(path), std::string(problem.substr(space + 1)));
}

void check_pool(const json::Object& mapped, Field spec, Renames renames) {
  const auto pool = read_json(json::text(json::Object{{"spec", mapped}}), api::read_node_pool);
  for (std::string problem : pool ? pool_problems(*pool) : std::vector{pool.error().message}) {
    for (const auto& [current, old] : renames) {
      if (!problem.starts_with(current)) continue;
      reject_named_field(spec, problem.replace(0, current.size(), old));
    }
    spec.reject(problem);
  }
}

}  // namespace tenon::legacy
