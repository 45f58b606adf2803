#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "cli/check/cel.hpp"
#include "cli/check/checks.hpp"
#include "cli/check/pattern.hpp"
#include "cli/check/spelling.hpp"

namespace tenon::cli {
namespace {

using Hint = std::pair<std::string_view, std::string_view>;

// By a telling part of the pattern. The first that matches.
constexpr auto pattern_hints = std::to_array<Hint>({
    {"[smh])+|Never", "write hours, minutes and seconds, such as 720h or 1h30m, or Never"},
    {"[smh]", "write hours, minutes and seconds, such as 48h or 1h30m"},
    {"[0-9]+h[0-9]+m", "write hours and minutes, such as 8h or 1h30m"},
    {"@(annually", "write cron's five fields, or a word such as @daily"},
    {"|100)%)", "write a whole number, or a percentage up to 100%"},
    {"[KMGTPE]i", "write a quantity such as 500m, 64 or 160Gi"},
    {")Gi|", "write a whole number of Gi or Ti, such as 100Gi"},
    {"ami-", "write an image's id, such as ami-0123456789abcdef0"},
    {"subnet-", "write a subnet's id, such as subnet-0123456789abcdef0"},
    {"sg-", "write a security group's id, such as sg-0123456789abcdef0"},
    {"[-A-Za-z0-9_.]*", "use letters, digits, and inside them - _ or ."},
});

// Fields and values of Karpenter's earlier APIs.
constexpr auto retired_names = std::to_array<Hint>({
    {"kubelet", "v1 has it in the EC2NodeClass, as spec.kubelet"},
    {"kubeletConfiguration", "v1 has it in the EC2NodeClass, as spec.kubelet"},
    {"providerRef", "v1 has spec.template.spec.nodeClassRef"},
    {"ttlSecondsAfterEmpty", "v1 has spec.disruption.consolidateAfter"},
    {"ttlSecondsUntilExpired", "v1 has spec.template.spec.expireAfter"},
    {"consolidation", "v1 has spec.disruption.consolidationPolicy"},
    {"apiVersion", "a v1 reference has group, without the version"},
    {"amiSelector", "v1 has amiSelectorTerms"},
    {"subnetSelector", "v1 has subnetSelectorTerms"},
    {"securityGroupSelector", "v1 has securityGroupSelectorTerms"},
    {"WhenUnderutilized", "v1 calls it WhenEmptyOrUnderutilized"},
});

std::optional<std::string> retirement_of(std::string_view name) {
  const auto* const found = std::ranges::find(retired_names, name, &Hint::first);
  return found == retired_names.end() ? std::nullopt : std::optional<std::string>(found->second);
}

std::string shown(Field value) { return shorten(value.text(), 60); }

// The API server drops null members before it judges.
json::Value without_nulls(Field value) {
  if (value.type() == Field::Type::array) {
    json::Array items;
    for (const Field& item : value.items()) items.push_back(without_nulls(item));
    return items;
  }
  if (value.type() != Field::Type::object) return value.value();
  json::Object members;
  for (const auto& [key, member] : value.members()) {
    if (member) members[key] = without_nulls(member);
  }
  return members;
}

void find_places(Field schema, const std::string& path, std::string_view key,
                 std::vector<std::string>& places) {
  if (schema["items"]) find_places(schema["items"], path + "[]", key, places);
  for (const auto& [name, part] : schema["properties"].members()) {
    const std::string below = fmt::format("{}.{}", path, name);
    if (name == key) places.push_back(below);
    find_places(part, below, key, places);
  }
}

class SchemaCheck {
 public:
  SchemaCheck(Field root, Findings& findings) : root_(root), findings_(findings) {}

  void check(const Spot& spot, Field schema) {
    if (!check_type(spot, schema)) return;
    bool complete = true;
    switch (spot.value.type()) {
      case Field::Type::object:
        complete = check_object(spot, schema);
        break;
      case Field::Type::array:
        check_list(spot, schema);
        break;
      case Field::Type::string:
        check_text(spot, schema);
        break;
      case Field::Type::number:
        check_number(spot, schema);
        break;
      default:
        break;
    }
    if (complete) check_rules(spot, schema);
  }

 private:
  void refuse(const Spot& spot, std::string cause, std::string fix) {
    findings_.add(Severity::error, spot,
                  unfilled(spot.text()).value_or(Advice{std::move(cause), std::move(fix)}));
  }

  bool check_type(const Spot& spot, Field schema) {
    using enum Field::Type;
    const Field::Type type = spot.value.type();
    const bool whole = type == number && spot.value.number() == std::trunc(spot.value.number());
    const bool either = schema["x-kubernetes-int-or-string"].boolean();
    const std::string_view wanted = either ? "string" : schema["type"].view();
    const struct {
      std::string_view name, words;
      bool holds;
    } types[] = {{"object", "a map", type == object},
                 {"array", "a list", type == array},
                 {"string", "text", type == string || (either && whole)},
                 {"integer", "a whole number", whole},
                 {"number", "a number", type == number},
                 {"boolean", "true or false", type == boolean}};
    for (const auto& each : types) {
      if (each.name != wanted || each.holds) continue;
      const bool scalar = type == number || type == boolean;
      const bool quoted =
          type == string && (parse_number(spot.text()) || parse_boolean(spot.text()));
      refuse(spot, fmt::format("is {}, but must be {}", shown(spot.value), each.words),
             wanted == "string" && scalar ? "put it in quotes"
             : wanted == "array"          ? "start each item with a dash, or put brackets around it"
             : wanted == "object" && type == array ? "remove the dashes"
             : wanted != "object" && quoted        ? "remove the quotes"
                                                   : fmt::format("write {}", each.words));
      return false;
    }
    return true;
  }

  void check_count(const Spot& spot, Field schema, std::size_t count, std::string_view least,
                   std::string_view most, std::string_view noun) {
    if (std::cmp_less(count, schema[least].integer())) {
      refuse(spot, count == 0 ? "is empty" : fmt::format("has only {} {}", count, noun),
             fmt::format("give it {} or more {}", schema[least].integer(), noun));
    } else if (schema[most] && std::cmp_greater(count, schema[most].integer())) {
      refuse(spot, fmt::format("has {} {}", count, noun),
             fmt::format("keep to {}", schema[most].integer()));
    }
  }

  void check_text(const Spot& spot, Field schema) {
    const std::string_view text = spot.text();
    const auto choices = schema["enum"].each([](Field each) { return each.view(); });
    if (!choices.empty() && !std::ranges::contains(choices, text)) {
      const auto meant = likely_meant(text, choices);
      refuse(spot, fmt::format("{} is not one of {}", shown(spot.value), fmt::join(choices, ", ")),
             meant ? fmt::format("did you mean {}?", *meant)
                   : retirement_of(text).value_or("choose one of those"));
    }
    const auto characters = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
    check_count(spot, schema, static_cast<std::size_t>(characters), "minLength", "maxLength",
                "characters");
    if (const std::string_view pattern = schema["pattern"].view();
        !pattern.empty() && !search_pattern(pattern, text)) {
      const auto* const hint = std::ranges::find_if(
          pattern_hints, [&](const Hint& each) { return pattern.contains(each.first); });
      refuse(spot,
             text.empty() ? "is empty, perhaps for a variable that was not set"
                          : shown(spot.value) + " has the wrong form",
             hint != pattern_hints.end() ? std::string(hint->second)
                                         : fmt::format("make it match {}", pattern));
    }
    if (schema["format"].view() == "date-time" && !parse_time(text)) {
      refuse(spot, shown(spot.value) + " is not a time", "write one such as 2026-01-31T09:00:00Z");
    }
  }

  void check_number(const Spot& spot, Field schema) {
    const double bound = schema["format"].view() == "int32" ? 2'147'483'647.0 : 0x1p63;
    const double least = schema["minimum"].number(-bound - 1);
    const double most = schema["maximum"].number(bound);
    const double value = spot.value.number();
    if (value < least)
      refuse(spot, shown(spot.value) + " is too small", fmt::format("write {:.0f} or more", least));
    if (value > most)
      refuse(spot, shown(spot.value) + " is too large", fmt::format("write {:.0f} or less", most));
  }

  void check_list(const Spot& spot, Field schema) {
    const std::vector<Spot> items = spot.items();
    check_count(spot, schema, items.size(), "minItems", "maxItems", "items");
    const bool is_set = schema["x-kubernetes-list-type"].view() == "set";
    std::set<std::string> seen;
    for (const Spot& item : items) {
      check(item, schema["items"]);
      if (is_set && !seen.insert(item.value.text()).second) {
        refuse(item, shown(item.value) + " is listed twice", "remove one");
      }
    }
  }

  // False if a field is unknown or missing, which would break rules for no reason of their own.
  bool check_object(const Spot& spot, Field schema) {
    const bool open =
        schema["x-kubernetes-preserve-unknown-fields"].boolean() || !schema["properties"];
    std::vector<Spot> members = spot.members();
    std::erase_if(members, [](const Spot& each) { return !each; });
    check_count(spot, schema, members.size(), "minProperties", "maxProperties", "entries");

    std::vector<std::string_view> unused;
    for (const auto& [name, part] : schema["properties"].members()) {
      if (!spot.value[name]) unused.push_back(name);
    }
    bool complete = true;
    for (const Spot& member : members) {
      if (spot.path.empty() && member.key() == "status") continue;  // The controller's own.
      if (const Field part = schema["properties"][member.key()]) {
        check(member, part);
      } else if (schema["additionalProperties"].type() == Field::Type::object) {
        check(member, schema["additionalProperties"]);
      } else if (!open) {
        const auto meant = likely_meant(member.key(), unused);
        findings_.add(Severity::error, member,
                      {"there is no such field here", fix_for_unknown(member, meant, unused)});
        std::erase(unused, meant.value_or(""));
        complete = complete && !meant;
      }
    }
    for (const Field& required : schema["required"].items()) {
      const std::string_view name = required.view();
      if (!std::ranges::contains(unused, name) || schema["properties"][name]["default"]) continue;
      findings_.add(Severity::error, spot[name], {"is missing", "add it"});
      complete = false;
    }
    return complete;
  }

  [[nodiscard]] std::string fix_for_unknown(const Spot& member,
                                            std::optional<std::string_view> meant,
                                            const std::vector<std::string_view>& unused) const {
    if (meant) return fmt::format("did you mean {}?", *meant);
    std::vector<std::string> places;
    find_places(root_["properties"]["spec"], "spec", member.key(), places);
    std::erase(places, "spec.labels");
    std::erase(places, "spec.disruption.expireAfter");
    if (!places.empty() && places.size() <= 2)
      return fmt::format("move it to {}", fmt::join(places, " or "));
    if (const auto retired = retirement_of(member.key())) return *retired;
    constexpr std::size_t few = 8;
    if (unused.empty() || unused.size() > few) return "remove it";
    return fmt::format("remove it, or write one of {}", fmt::join(unused, ", "));
  }

  void check_rules(const Spot& spot, Field schema) {
    static std::map<std::string_view, Result<CelRule>> compiled;
    const std::vector<Field> rules = schema["x-kubernetes-validations"].items();
    if (rules.empty()) return;
    const json::Value self = without_nulls(spot.value);
    for (const Field& rule : rules) {
      const std::string_view source = rule["rule"].view();
      if (!compiled.contains(source)) compiled.emplace(source, compile_cel(source));
      if (const Result<CelRule>& breaks = compiled.at(source); !breaks || !(*breaks)(self))
        continue;
      const std::string_view message = rule["message"].view();
      Advice advice = message.contains("; ")
                          ? advice_in(message, "")
                          : Advice{"breaks a rule of the CRD", std::string(message)};
      refuse(spot, std::move(advice.cause), std::move(advice.fix));
    }
  }

  Field root_;
  Findings& findings_;
};

constexpr auto metadata_fields = std::to_array<std::string_view>(
    {"annotations", "creationTimestamp", "deletionGracePeriodSeconds", "deletionTimestamp",
     "finalizers", "generateName", "generation", "labels", "managedFields", "name", "namespace",
     "ownerReferences", "resourceVersion", "selfLink", "uid"});

// No CRD describes these: the API server knows them by itself.
void check_metadata(const Spot& metadata, bool namespaced, Findings& findings) {
  for (const Spot& member : metadata.members()) {
    if (!member || std::ranges::contains(metadata_fields, member.key())) continue;
    const auto meant = likely_meant(member.key(), metadata_fields);
    findings.add(Severity::error, member,
                 {"there is no such field here", meant ? fmt::format("did you mean {}?", *meant)
                                                       : "remove it, or check its indentation"});
  }
  const Spot name = metadata["name"];
  constexpr std::string_view dns_name =
      R"(^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$)";
  if (!name && !metadata["generateName"])
    findings.add(Severity::error, name, {"is missing", "add it"});
  if (name && (name.text().size() > 253 || !search_pattern(dns_name, name.text()))) {
    findings.add(Severity::error, name,
                 unfilled(name.text())
                     .value_or(Advice{shown(name.value) + " is not a name",
                                      "use small letters, digits, dashes and dots"}));
  }
  for (const char* const map : {"labels", "annotations"}) {
    for (const Spot& entry : metadata[map].members()) {
      if (!entry || entry.value.type() == Field::Type::string) continue;
      findings.add(
          Severity::error, entry,
          {fmt::format("is {}, but must be text", shown(entry.value)), "put it in quotes"});
    }
  }
  if (!namespaced && !metadata["namespace"].text().empty()) {
    findings.add(Severity::warning, metadata["namespace"],
                 {"is ignored, as this kind belongs to the whole cluster", "remove it"});
  }
}

}  // namespace

void check_schema(const Manifest& manifest, const KindDefinition& definition, Findings& findings) {
  const Spot object(manifest);
  check_metadata(object["metadata"], definition.namespaced, findings);
  SchemaCheck(definition.schema, findings).check(object, definition.schema);
}

}  // namespace tenon::cli
