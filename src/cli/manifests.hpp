#pragma once

#include <deque>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "api/price_list.hpp"
#include "base/field.hpp"
#include "base/result.hpp"

namespace tenon::cli {

// A path on the command line, where `-` stands for standard input.
[[nodiscard]] Result<std::string> read_input(const std::string& path);
[[nodiscard]] std::string input_name(const std::string& path);

// The files that a command's `-f` paths stand for, with folders opened.
[[nodiscard]] Result<std::vector<std::string>> manifest_files(
    const std::vector<std::string>& paths);

// Turns `line 3: ...` into `file:3: ...`, which editors can follow.
[[nodiscard]] Error in_file(std::string_view file, Error error);

// Reads the file that `--prices` names.
[[nodiscard]] Result<api::PriceList> load_prices(const std::string& path);

// One Kubernetes object as a file has it. It lives as long as its `Manifests`.
struct Manifest {
  Field object;
  std::string api_version;
  std::string kind;
  std::string ns;    // Empty if the file leaves it out.
  std::string name;  // Empty if the file leaves it out.
  std::string file;
  // Takes a path from the document's root, as `Field::path` gives it. The first call is slow.
  std::function<int(const FieldPath&)> line_of;
  FieldPath path;  // Of the object itself, which may be in a list.

  [[nodiscard]] std::string_view group() const;
  // `web.yaml:12: Deployment web: spec.replicas: must not be negative`
  [[nodiscard]] std::string describe(const FieldError& error) const;
};

// Thrown by `read`, with the place in the file.
class ManifestError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Calls `reader` on the object, so that whatever it rejects is traced to its file and line.
template <class Reader>
auto read(const Manifest& manifest, Reader&& reader) {
  try {
    return reader(manifest.object);
  } catch (const FieldError& error) {
    throw ManifestError(manifest.describe(error));
  }
}

// The objects in YAML and JSON files, in the order given, with lists opened.
class Manifests {
 public:
  // A file, a folder with all that is below it, or `-` for standard input.
  [[nodiscard]] Result<> load(const std::string& path);
  // Each path of a command's `-f`. Fails unless they hold something.
  [[nodiscard]] Result<> load_all(const std::vector<std::string>& paths);
  // Fails if the text has documents but none of them is about Kubernetes.
  [[nodiscard]] Result<> add(const std::string& file, std::string bytes);
  // The same, for any documents.
  [[nodiscard]] Result<> add_documents(const std::string& file, std::string bytes);

  [[nodiscard]] const std::deque<Manifest>& objects() const { return objects_; }
  // The documents that are no Kubernetes object, such as a chart's values; and `file:line` of each.
  [[nodiscard]] const std::deque<Manifest>& foreign_documents() const { return foreign_; }
  [[nodiscard]] std::vector<std::string> foreign() const;
  // An empty list counts as something; an empty file does not.
  [[nodiscard]] bool empty() const { return objects_.empty() && lists_ == 0; }

 private:
  [[nodiscard]] bool add_json(const std::string& file, std::string_view text);
  void add_value(Manifest manifest);

  std::vector<Document> documents_;
  std::deque<Manifest> objects_;
  std::deque<Manifest> foreign_;
  std::size_t lists_ = 0;
};

}  // namespace tenon::cli
