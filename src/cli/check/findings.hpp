#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "cli/advice.hpp"
#include "cli/manifests.hpp"

namespace tenon::cli {

// An error is what the API server or the controller would refuse. A warning is accepted, but is
// probably not what was meant. A note is harmless, or depends on what the files do not say.
enum class Severity { note, warning, error };

struct Finding {
  Severity severity = Severity::error;
  std::string file;
  int line = 0;        // 0 for the file as a whole.
  std::string object;  // `NodePool default`
  std::string field;
  Advice advice;
};

// A field of one object, which knows its way there.
struct Spot {
  const Manifest* manifest = nullptr;
  Field value;
  FieldPath path;  // From the object.

  explicit Spot(const Manifest& object) : manifest(&object), value(object.object) {}
  Spot(const Spot& parent, FieldPath::value_type step, Field child);

  // Unlike a `Field`, a value of another type has no members, items or text.
  [[nodiscard]] Spot operator[](std::string_view key) const;
  [[nodiscard]] std::vector<Spot> items() const;
  [[nodiscard]] std::vector<Spot> members() const;
  [[nodiscard]] std::string_view text() const;
  // The last step, if that is a key.
  [[nodiscard]] std::string_view key() const;
  explicit operator bool() const { return static_cast<bool>(value); }
};

// One mistake often breaks several rules, so only the first error about a field is kept.
class Findings {
 public:
  void add(Severity severity, const Spot& spot, Advice advice);
  void add(Severity severity, const Manifest& manifest, const FieldError& error);
  // For a message of the controller's, which starts with its field: `spec.taints[2]: ...`.
  void add_message(Severity severity, const Manifest& manifest, std::string_view message);
  // For a file that cannot be read: `pools.yaml:3: ...`.
  void add_unreadable(const std::string& file, std::string_view message);

  // Says of the object's findings that their fields are those of its v1 form.
  void mark_converted(const Manifest& manifest) { converted_.insert(&manifest); }

  // Runs a check that may throw `FieldError`, which becomes an error.
  template <class Check>
  void attempt(const Manifest& manifest, Check&& check) try {
    check();
  } catch (const FieldError& error) {
    add(Severity::error, manifest, error);
  }

  // By file and line.
  [[nodiscard]] std::vector<Finding> sorted() &&;

 private:
  void add(Severity severity, const Manifest& manifest, FieldPath path, Advice advice,
           bool second_opinion);

  std::vector<Finding> all_;
  std::map<const Manifest*, std::vector<FieldPath>> wrong_fields_;
  std::set<const Manifest*> converted_;
};

}  // namespace tenon::cli
