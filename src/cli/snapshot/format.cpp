#include "cli/snapshot/format.hpp"

#include "base/encoding.hpp"
#include "cli/snapshot/kinds.hpp"

namespace tenon::cli {
namespace {

constexpr std::string_view header_key = "tenonSnapshot";

std::unexpected<Error> no_snapshot() {
  return fail(ErrorKind::invalid, "this is not a snapshot; `tenon snapshot FILE` saves one");
}

std::unexpected<Error> damaged(std::string_view detail) {
  return fail(ErrorKind::invalid, "the snapshot is cut short or damaged ({}); save it again",
              detail);
}

Capture read_capture(Field root) {
  const Field header = root[header_key];
  Capture capture{.taken_at = *header["takenAt"].required().time(),
                  .kubernetes_version = header["kubernetesVersion"].string(),
                  .ns = header["namespace"].string("default"),
                  .settings = api::read_labels(header["settings"]),
                  .denied = header["denied"].strings()};
  std::string_view last_kind;
  std::vector<std::string>* of_kind = nullptr;
  for (const Field& item : root["items"].required().items()) {
    const std::string_view kind = item["kind"].required().view();
    if (of_kind == nullptr || kind != last_kind) of_kind = &capture.objects[std::string(kind)];
    last_kind = kind;
    // The caches would pass over an object that has no version.
    std::ignore = item["metadata"]["resourceVersion"].required();
    of_kind->push_back(item.text());
  }
  return capture;
}

}  // namespace

std::string format_snapshot(const Capture& capture) {
  json::Object header{{"version", snapshot_version},
                      {"takenAt", format_time(capture.taken_at)},
                      {"kubernetesVersion", capture.kubernetes_version},
                      {"namespace", capture.ns}};
  header["settings"] = api::to_json(capture.settings);
  header["denied"] = json::Array(capture.denied.begin(), capture.denied.end());
  std::string text = fmt::format(R"({{"{}":{},"apiVersion":"v1","kind":"List","items":[)",
                                 header_key, json::text(std::move(header)));
  // An object a line, for grep and diff.
  for (const StoredKind& stored : stored_kinds()) {
    for (const std::string& object : capture.of(stored.kind.name)) {
      text.append(text.ends_with('[') ? "\n" : ",\n").append(object);
    }
  }
  return text + "\n]}\n";
}

Result<Capture> parse_snapshot(std::string bytes) {
  Document document;
  Result<Field> root = document.parse(bytes);
  if (!root) {
    const bool was_snapshot = bytes.contains(header_key);
    // PowerShell saves a command's output as UTF-16.
    const Result<std::string> text = decode_text(std::move(bytes));
    if (text) root = document.parse(*text);
    if (!root && (was_snapshot || (text && text->contains(header_key)))) {
      return damaged(root.error().message);
    }
  }
  if (!root || root->type() != Field::Type::object || !(*root)[header_key]) return no_snapshot();

  const auto version =
      try_read(*root, [](Field top) { return top[header_key]["version"].required().integer(); });
  if (!version) return damaged(version.error().message);
  if (*version > snapshot_version) {
    return fail(ErrorKind::invalid,
                "the snapshot has version {}, and this Tenon reads up to {}; upgrade Tenon",
                *version, snapshot_version);
  }
  Result<Capture> capture = try_read(*root, read_capture);
  if (!capture) return damaged(capture.error().message);
  return capture;
}

}  // namespace tenon::cli
