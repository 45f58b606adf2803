#pragma once

#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/warning.hpp"
#include "base/field.hpp"

// What the mappings from older APIs to v1 share. Each is a pure function of one object, and throws
// `FieldError` at the field that it cannot keep, with the fix.
namespace tenon::legacy {

// A v1 `spec`, with every default of the old release written out.
struct Mapped {
  json::Object spec;
  std::vector<api::Warning> warnings;  // Where it does not behave as it was written.
  std::vector<std::string> changes;    // Where v1 says it otherwise: `spec.field: ...`.

  void note(Field source, std::string_view change);
  void warn(Field source, std::string_view reason, std::string_view problem);
  void take_remarks(const Mapped& other);
};

using Names = std::initializer_list<std::string_view>;

// A field that is passed over would change the meaning in silence.
void reject_unknown(Field object, std::span<const std::string_view> known);
void copy_fields(Field from, Names names, json::Object& to);
// The member as an object, which is added if it is missing.
json::Object& object_in(json::Object& parent, std::string_view key);

// Rejects the field below `base` that `problem` starts with, as in `taints[2]: ...`.
[[noreturn]] void reject_named_field(Field base, std::string_view problem);

// Rejects what v1 would in `mapped`, a NodePool's spec, at the field that it came from. `renames`
// has the prefixes of v1 paths, each with the old one below `spec`.
using Renames = std::initializer_list<std::pair<std::string_view, std::string_view>>;
void check_pool(const json::Object& mapped, Field spec, Renames renames);

}  // namespace tenon::legacy
