#include "cli/check/findings.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/text.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view plain_fix = "correct it";

// `spec.taints[2]`. A key with dots of its own is cut up, and so gets the line of its map.
FieldPath parse_field_path(std::string_view text) {
  FieldPath path;
  for (const std::string_view step : split(text, '.')) {
    const std::size_t bracket = step.find('[');
    path.emplace_back(std::string(step.substr(0, bracket)));
    if (bracket == std::string_view::npos) continue;
    const auto index = parse_integer(step.substr(bracket + 1, step.size() - bracket - 2));
    path.emplace_back(static_cast<std::size_t>(index.value_or(0)));
  }
  return path;
}

bool starts_with_path(const FieldPath& path, const FieldPath& start) {
  return start.size() <= path.size() && std::equal(start.begin(), start.end(), path.begin());
}

}  // namespace

Spot::Spot(const Spot& parent, FieldPath::value_type step, Field child)
    : manifest(parent.manifest), value(child), path(parent.path) {
  path.push_back(std::move(step));
}

Spot Spot::operator[](std::string_view key) const {
  const bool has_members = !value || value.type() == Field::Type::object;
  return {*this, std::string(key), has_members ? value[key] : manifest->object[""]};
}

std::vector<Spot> Spot::items() const {
  std::vector<Spot> all;
  if (value.type() != Field::Type::array) return all;
  for (const Field& item : value.items()) all.emplace_back(*this, all.size(), item);
  return all;
}

std::vector<Spot> Spot::members() const {
  std::vector<Spot> all;
  if (value.type() != Field::Type::object) return all;
  for (const auto& [name, member] : value.members())
    all.emplace_back(*this, std::string(name), member);
  return all;
}

std::string_view Spot::text() const {
  return value.type() == Field::Type::string ? value.view() : "";
}

std::string_view Spot::key() const {
  const auto* const name = path.empty() ? nullptr : std::get_if<std::string>(&path.back());
  return name == nullptr ? std::string_view() : *name;
}

void Findings::add(Severity severity, const Spot& spot, Advice advice) {
  add(severity, *spot.manifest, spot.path, std::move(advice), false);
}

void Findings::add(Severity severity, const Manifest& manifest, const FieldError& error) {
  const std::size_t depth = std::min(manifest.path.size(), error.path.size());
  add(severity, manifest, {error.path.begin() + depth, error.path.end()},
      advice_in(error.problem, plain_fix), true);
}

void Findings::add_message(Severity severity, const Manifest& manifest, std::string_view message) {
  std::string_view field;
  if (message.starts_with("spec")) field = message.substr(0, message.find(' '));
  message = trim(message.substr(field.size()));
  if (field.ends_with(':')) field.remove_suffix(1);
  add(severity, manifest, parse_field_path(field), advice_in(message, plain_fix), true);
}

void Findings::add_unreadable(const std::string& file, std::string_view message) {
  int line = 0;
  if (message.starts_with(file + ':')) {
    message.remove_prefix(file.size() + 1);
    const std::size_t colon = message.find(':');
    line = static_cast<int>(parse_integer(message.substr(0, colon)).value_or(0));
    if (line > 0) message.remove_prefix(colon + 1);
  }
  all_.push_back({.file = file, .line = line, .advice = advice_in(trim(message), plain_fix)});
}

// The controller's checks come after the schema's, and may name a little more or less of the path.
void Findings::add(Severity severity, const Manifest& manifest, FieldPath path, Advice advice,
                   bool second_opinion) {
  std::vector<FieldPath>& wrong = wrong_fields_[&manifest];
  const bool covered = std::ranges::any_of(wrong, [&](const FieldPath& known) {
    if (known == path) return true;
    if (!second_opinion || severity != Severity::error) return false;
    return starts_with_path(known, path) || (known.size() > 1 && starts_with_path(path, known));
  });
  if (covered) return;
  if (severity == Severity::error) wrong.push_back(path);

  std::string title(trim(manifest.kind + ' ' + manifest.name));
  if (converted_.contains(&manifest)) title += " (as v1)";
  FieldPath whole = manifest.path;
  whole.append_range(path);
  all_.push_back({severity, manifest.file, manifest.line_of(whole), std::move(title),
                  format_path(path), std::move(advice)});
}

std::vector<Finding> Findings::sorted() && {
  const auto place = [](const Finding& each) { return std::tie(each.file, each.line); };
  std::ranges::stable_sort(all_, {}, place);
  return std::move(all_);
}

}  // namespace tenon::cli
