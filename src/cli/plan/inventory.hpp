#pragma once

#include <map>
#include <string>
#include <string_view>

#include "api/metadata.hpp"
#include "cli/convert/upgrade.hpp"
#include "cli/manifests.hpp"
#include "cli/plan/notes.hpp"

namespace tenon::cli {

struct Definition {
  const Manifest* manifest = nullptr;
  const Manifest* first = nullptr;  // The object's earliest definition, which may be this one.
  api::ObjectKey key;

  // `Deployment/default/web`
  [[nodiscard]] std::string title() const { return manifest->kind + '/' + key.text(); }
};

// The objects that a plan depends on, as applying the files in order would leave them. Those of
// older APIs are read as the v1 objects that stand for them.
class Inventory {
 public:
  using Definitions = std::map<api::ObjectKey, Definition>;

  // Throws `ManifestError`.
  Inventory(const Manifests& manifests, std::string_view default_namespace, Notes& notes);

  [[nodiscard]] const Definitions& of(std::string_view kind) const;
  [[nodiscard]] const Definition* find(std::string_view kind, const api::ObjectKey& key) const;
  // How many objects of each other kind there were.
  [[nodiscard]] const std::map<std::string, std::size_t>& skipped() const { return skipped_; }

 private:
  Upgraded upgraded_;
  std::map<std::string_view, Definitions> by_kind_;
  std::map<std::string, std::size_t> skipped_;
};

// Reads an object with one of the `api` readers, giving it the name and namespace that applying it
// would.
template <class Reader>
[[nodiscard]] auto read_object(const Definition& definition, Reader&& reader) {
  auto object = read(*definition.manifest, reader);
  object.meta.ns = definition.key.ns;
  object.meta.name = definition.key.name;
  return object;
}

}  // namespace tenon::cli
