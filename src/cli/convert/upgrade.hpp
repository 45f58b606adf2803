#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "cli/manifests.hpp"
#include "legacy/settings.hpp"

namespace tenon::cli {

struct UpgradeOptions {
  legacy::Settings settings;
  std::optional<std::int64_t> kubernetes_minor;
  // Whether a default class stands in for one that the files lack. If not, that is an error.
  bool assume_classes = false;
};

// Some manifests with their v1alpha5 and v1beta1 objects replaced by v1 ones, in the same order.
struct Upgraded {
  struct Finding {
    enum class Level { change, warning, error };

    Level level = Level::change;
    std::string message;  // `pool.yaml:12: Provisioner default: spec.weight: ...`
    // The same, in its parts.
    const Manifest* source = nullptr;
    FieldError remark;
  };

  // A new object has the file and line of its source. A source with an error gives none.
  std::deque<Manifest> objects;
  std::vector<Finding> findings;
  std::size_t rewritten = 0;        // How many sources there were.
  std::vector<Document> documents;  // Of the new objects.

  [[nodiscard]] const Finding* first_error() const;
};

// `manifests` must outlive the result.
[[nodiscard]] Upgraded upgrade(const Manifests& manifests, const UpgradeOptions& options);

}  // namespace tenon::cli
