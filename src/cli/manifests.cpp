#include "cli/manifests.hpp"

#include <algorithm>
#include <filesystem>
#include <memory>
#include <optional>

#include "base/encoding.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/yaml.hpp"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

// Cuts JSON values that follow one another, as `jq` writes them. Gives nothing for other text.
std::vector<std::string_view> json_values(std::string_view text) {
  std::vector<std::string_view> values;
  std::size_t start = 0;
  int depth = 0;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    if (quoted) {
      if (c == '\\') ++at;
      quoted = c != '"';
    } else if (c == '{' || c == '[') {
      if (depth++ == 0) start = at;
    } else if (depth == 0) {
      if (c != ' ' && c != '\n' && c != '\t') return {};
    } else if (c == '}' || c == ']') {
      if (--depth == 0) values.push_back(text.substr(start, at + 1 - start));
    } else {
      quoted = c == '"';
    }
  }
  if (depth != 0) values.clear();
  return values;
}

// JSON is YAML too, and the slower parser, which knows lines, is only needed for a message.
auto json_line_finder(std::string_view value, int first_line) {
  struct Source {
    std::string text;
    std::optional<Result<std::vector<YamlDocument>>> parsed;
  };
  return
      [source = std::make_shared<Source>(std::string(value)), first_line](const FieldPath& path) {
        if (path.empty()) return first_line;
        if (!source->parsed) source->parsed = parse_yaml(source->text);
        const auto& parsed = *source->parsed;
        return first_line + (parsed && !parsed->empty() ? parsed->front().line_of(path) - 1 : 0);
      };
}

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

bool has_manifest_extension(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".yaml" || extension == ".yml" || extension == ".json";
}

Result<std::vector<std::string>> files_below(const std::string& path) {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (is_hidden(entry->path())) {
      entry.disable_recursion_pending();
    } else if (has_manifest_extension(entry->path()) && !entry->is_directory(ignored)) {
      files.push_back(entry->path());
    }
  }
  if (error) return fail(ErrorKind::failed, "cannot read {}: {}", path, error.message());
  if (files.empty()) {
    return fail(ErrorKind::invalid, "{} has no .yaml, .yml or .json file; name the files", path);
  }
  std::ranges::sort(files);
  return std::vector<std::string>(files.begin(), files.end());
}

bool is_folder(const std::string& path) {
  std::error_code ignored;  // Reading the file says what is wrong.
  return path != "-" && fs::is_directory(path, ignored);
}

Result<> check_paths_given(const std::vector<std::string>& paths) {
  if (paths.empty()) {
    return fail(ErrorKind::invalid, "name the manifests with -f FILE, -f FOLDER or -f -");
  }
  if (std::ranges::count(paths, "-") > 1) {
    return fail(ErrorKind::invalid, "standard input can be read only once; give - only once");
  }
  return {};
}

}  // namespace

Result<std::vector<std::string>> manifest_files(const std::vector<std::string>& paths) {
  if (const Result<> given = check_paths_given(paths); !given)
    return std::unexpected(given.error());
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    const auto found = is_folder(path) ? files_below(path) : std::vector{path};
    if (!found) return found;
    files.append_range(*found);
  }
  return files;
}

Result<std::string> read_input(const std::string& path) {
  return path == "-" ? read_standard_input() : read_file(path);
}

std::string input_name(const std::string& path) { return path == "-" ? "stdin" : path; }

Error in_file(std::string_view file, Error error) {
  constexpr std::string_view prefix = "line ";
  const std::string& text = error.message;
  error.message = text.starts_with(prefix) ? fmt::format("{}:{}", file, text.substr(prefix.size()))
                                           : fmt::format("{}: {}", file, text);
  return error;
}

std::string_view Manifest::group() const {
  const std::size_t slash = api_version.find('/');
  return std::string_view(api_version).substr(0, slash == std::string::npos ? 0 : slash);
}

std::string Manifest::describe(const FieldError& error) const {
  // Within a list, the object's name says more than its position.
  const std::size_t depth = std::min(object.path().size(), error.path.size());
  const FieldError within({error.path.begin() + depth, error.path.end()}, error.problem);
  const std::string subject(trim(kind + ' ' + name));
  return fmt::format("{}:{}: {}{}{}", file, line_of(error.path), subject,
                     subject.empty() ? "" : ": ", within.what());
}

Result<> Manifests::load(const std::string& path) {
  if (!is_folder(path)) {
    return read_input(path).and_then(
        [&](std::string bytes) { return add(input_name(path), std::move(bytes)); });
  }
  const auto files = files_below(path);
  if (!files) return std::unexpected(files.error());
  for (const std::string& file : *files) {
    auto added = read_file(file).and_then(
        [&](std::string bytes) { return add_documents(file, std::move(bytes)); });
    if (!added) return added;
  }
  return {};
}

Result<> Manifests::load_all(const std::vector<std::string>& paths) {
  if (Result<> given = check_paths_given(paths); !given) return given;
  for (const std::string& path : paths) {
    if (Result<> loaded = load(path); !loaded) return loaded;
  }
  // Most often, the command before the pipe has failed. An empty result would hide that.
  if (!empty()) return {};
  return fail(ErrorKind::invalid, "{} holds no Kubernetes object", input_name(paths.front()));
}

Result<> Manifests::add(const std::string& file, std::string bytes) {
  const std::size_t known = objects_.size() + lists_;
  const std::size_t foreign = foreign_.size();
  if (auto added = add_documents(file, std::move(bytes)); !added) return added;
  if (objects_.size() + lists_ > known || foreign_.size() == foreign) return {};
  return fail(ErrorKind::invalid,
              "{}: this is not a Kubernetes object, which has apiVersion, kind and metadata",
              this->foreign()[foreign]);
}

std::vector<std::string> Manifests::foreign() const {
  std::vector<std::string> places;
  for (const Manifest& each : foreign_)
    places.push_back(fmt::format("{}:{}", each.file, each.line_of({})));
  return places;
}

Result<> Manifests::add_documents(const std::string& file, std::string bytes) try {
  const auto text = decode_text(std::move(bytes));
  if (!text) return fail(file, text.error());
  if (add_json(file, *text)) return {};

  const auto documents = parse_yaml(*text);
  if (!documents) return std::unexpected(in_file(file, documents.error()));
  for (const YamlDocument& document : *documents) {
    const auto root = documents_.emplace_back().parse(document.json);
    if (!root) return fail(fmt::format("{}:{}", file, document.line_of({})), root.error());
    add_value({.object = *root, .file = file, .line_of = document.line_of});
  }
  return {};
} catch (const ManifestError& error) {
  return fail(ErrorKind::invalid, "{}", error.what());
}

bool Manifests::add_json(const std::string& file, std::string_view text) {
  std::vector<Manifest> roots;
  const char* counted = text.data();
  int line = 1;
  for (const std::string_view value : json_values(text)) {
    const auto root = documents_.emplace_back().parse(value);
    if (!root) return false;
    line += static_cast<int>(std::count(std::exchange(counted, value.data()), value.data(), '\n'));
    roots.push_back({.object = *root, .file = file, .line_of = json_line_finder(value, line)});
  }
  for (const Manifest& root : roots) add_value(root);
  return !roots.empty();
}

// `manifest` comes with the type that its list implies, if any: a PodList's items name none.
void Manifests::add_value(Manifest manifest) {
  const auto add_items = [&](Field items) {
    manifest.path.emplace_back(0UZ);
    for (const Field& item : items.items()) {
      manifest.object = item;
      if (item) add_value(manifest);
      ++std::get<std::size_t>(manifest.path.back());
    }
  };
  const Field value = manifest.object;
  if (value.type() == Field::Type::array) return add_items(value);
  if (value.type() != Field::Type::object || !(value["kind"] || value["metadata"])) {
    foreign_.push_back(std::move(manifest));
    return;
  }

  read(manifest, [&](Field) {
    if (manifest.kind.empty() || value["kind"]) manifest.kind = value["kind"].required().string();
    manifest.api_version = value["apiVersion"].string(manifest.api_version);
    if (manifest.kind == "List" || (manifest.kind.ends_with("List") && value["items"])) {
      ++lists_;
      manifest.kind.resize(manifest.kind.size() - std::string_view("List").size());
      if (manifest.kind.empty()) manifest.api_version.clear();
      manifest.path.emplace_back("items");
      return add_items(value["items"]);
    }
    manifest.name = value["metadata"]["name"].string();
    manifest.ns = value["metadata"]["namespace"].string();
    objects_.push_back(manifest);
  });
}

Result<api::PriceList> load_prices(const std::string& path) {
  return read_input(path).and_then([&](const std::string& bytes) {
    return api::parse_price_list(bytes).transform_error(
        [&](const Error& error) { return in_file(input_name(path), error); });
  });
}

}  // namespace tenon::cli
