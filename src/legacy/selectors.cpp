#include "legacy/selectors.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "legacy/mapping.hpp"

namespace tenon::legacy {
namespace {

constexpr std::size_t most_terms = 30;

using Alternatives = std::vector<std::string_view>;

Alternatives alternatives_of(Field entry) {
  Alternatives all;
  for (const std::string_view piece : split(entry.view(), ',')) {
    const std::string_view value = trim(piece);
    if (!value.empty() && !std::ranges::contains(all, value)) all.push_back(value);
  }
  if (all.empty()) entry.reject("is empty; give a value, or \"*\" for any");
  return all;
}

// Every combination of one value for each key.
class Combinations {
 public:
  explicit Combinations(Field selector) : selector_(selector) {}

  void vary(std::string_view key, const Alternatives& values, bool is_tag = false) {
    if (terms_.size() * values.size() > most_terms) {
      selector_.reject(fmt::format(
          "its alternatives make more than {} combinations; list fewer, or give the resources a "
          "tag in common",
          most_terms));
    }
    for (const json::Value& term : std::exchange(terms_, {})) {
      for (const std::string_view value : values) {
        json::Object& narrower = terms_.emplace_back(term).as_object();
        (is_tag ? object_in(narrower, "tags") : narrower)[key] = value;
      }
    }
  }

  [[nodiscard]] const json::Array& terms() const { return terms_; }

 private:
  Field selector_;
  json::Array terms_ = json::Array(1, json::Object());
};

}  // namespace

json::Array map_selector(Field selector, std::string_view id_prefix) {
  const std::vector<Field::Member> entries = selector.required().members();
  if (entries.empty()) selector.reject("is empty; select by tags, or by aws-ids");
  const bool images = id_prefix == "ami-";

  Combinations combinations(selector);
  for (const auto& [key, entry] : entries) {
    const Alternatives values = alternatives_of(entry);
    if (key == "aws-ids" || key == "aws::ids") {
      if (entries.size() > 1) entry.reject("cannot be mixed with other keys; select by ids alone");
      for (const std::string_view id : values) {
        if (id.starts_with(id_prefix) && id.size() > id_prefix.size()) continue;
        entry.reject(
            fmt::format("{:?} is not an id; write one that starts with {}", id, id_prefix));
      }
      combinations.vary("id", values);
      return combinations.terms();
    }
    if (images && key == "aws::name") {
      combinations.vary("name", values);
    } else if (images && key == "aws::owners") {
      if (entries.size() == 1) entry.reject("matches all their images; add aws::name or a tag");
      combinations.vary("owner", values);
    } else if (key.empty() || key.starts_with("aws::")) {
      entry.reject("is no tag, and no key that this selector knows; remove it");
    } else {
      combinations.vary(key, values, /*is_tag=*/true);
    }
  }
  // v1 assumes these owners only beside a name.
  if (images && !selector["aws::owners"] && !selector["aws::name"]) {
    combinations.vary("owner", {"self", "amazon"});
  }
  return combinations.terms();
}

}  // namespace tenon::legacy
