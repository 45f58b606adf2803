#include "cli/snapshot/kinds.hpp"

#include <algorithm>
#include <array>

#include "api/keys.hpp"
#include "aws/node_class.hpp"
#include "base/yaml.hpp"

namespace tenon::embedded {
std::string_view snapshot_kinds();
}  // namespace tenon::embedded

namespace tenon::cli {
namespace {

constexpr auto known_annotations = std::to_array<std::string_view>({
    "karpenter.sh/",
    "karpenter.k8s.aws/",
    "tenon.sh/",
    api::annotation::pool_kubelet,
    api::annotation::deletion_cost,
    "pv.kubernetes.io/bind-completed",
    "volume.beta.kubernetes.io/storage-class",
    "storageclass.kubernetes.io/is-default-class",
});

Mask read_mask(std::string_view key, Field field) {
  Mask mask{.key = std::string(key)};
  if (field.type() == Field::Type::object) {
    for (const auto& [name, inner] : field.members())
      mask.members.push_back(read_mask(name, inner));
  } else {
    const std::string_view word = field.view();
    mask.keep = word == "known"  ? Mask::Keep::known
                : word == "ours" ? Mask::Keep::ours
                                 : Mask::Keep::all;
  }
  return mask;
}

StoredKind read_stored_kind(Field field) {
  return {.kind = {field["apiVersion"].view(), field["kind"].view(), field["plural"].view()},
          .namespaced = field["namespaced"].boolean(),
          .optional = field["optional"].boolean(),
          .field_selector = field["fieldSelector"].string(),
          .mask = read_mask("", field["keep"])};
}

void separate(std::string& out) {
  if (out.back() != '{' && out.back() != '[') out += ',';
}

void append_masked(std::string& out, Field value, const Mask& mask);

void append_members(std::string& out, Field object, const Mask& mask) {
  for (const Mask& member : mask.members) {
    const Field value = object[member.key];
    if (!value) continue;
    separate(out);
    out.append("\"").append(member.key).append("\":");
    append_masked(out, value, member);
  }
}

void append_masked(std::string& out, Field value, const Mask& mask) {
  if (mask.keep == Mask::Keep::all) {
    out += value.text();
  } else if (mask.keep == Mask::Keep::known) {
    json::Object kept;
    for (const auto& [key, text] : value.members()) {
      const auto names_it = [&key](std::string_view prefix) { return key.starts_with(prefix); };
      if (std::ranges::any_of(known_annotations, names_it)) kept[key] = text.value();
    }
    out += json::text(std::move(kept));
  } else if (value.type() == Field::Type::array) {
    out += '[';
    for (const Field& item : value.items()) {
      const bool filtered = mask.keep == Mask::Keep::ours;
      if (filtered && item["manager"].view() != api::field_manager) continue;
      separate(out);
      append_masked(out, item, filtered ? Mask{.keep = Mask::Keep::all} : mask);
    }
    out += ']';
  } else {
    out += '{';
    append_members(out, value, mask);
    out += '}';
  }
}

// User data holds tokens. All that sizing needs of it is whether the nodes are OpenShift's.
std::string without_user_data(Field object) {
  json::Object node_class = object.value().as_object();
  const auto is_ignition = [](Field data) { return static_cast<bool>(data["ignition"]); };
  if (const Field user_data = object["spec"]["userData"]) {
    json::Object& spec = node_class["spec"].as_object();
    spec.erase("userData");
    if (read_json(user_data.view(), is_ignition).value_or(false)) {
      spec["userData"] = R"({"ignition":{}})";
    }
  }
  // One that cannot be read is kept all the same, so that the commands can say so.
  const auto read = try_read(object, aws::read_node_class);
  if (read && !read->meta.annotations.contains(spec_hash_annotation)) {
    api::Labels annotations = read->meta.annotations;
    api::put(annotations, spec_hash_annotation, fmt::to_string(read->spec_hash));
    node_class["metadata"].as_object()["annotations"] = api::to_json(annotations);
  }
  return json::text(std::move(node_class));
}

}  // namespace

std::string StoredKind::redact(Field object) const {
  std::string out = fmt::format(R"({{"apiVersion":"{}","kind":"{}")", kind.api_version, kind.name);
  Document document;
  if (kind.name == aws::NodeClass::kind.name) {
    object = document.parse(without_user_data(object)).value();
  }
  append_members(out, object, mask);
  return out + '}';
}

std::span<const StoredKind> stored_kinds() {
  static Document names;
  static const std::vector<StoredKind> kinds =
      names.parse(parse_yaml(embedded::snapshot_kinds()).value().front().json)
          .value()["kinds"]
          .each(read_stored_kind);
  return kinds;
}

const StoredKind* find_stored_kind(std::string_view api_version, std::string_view name) {
  for (const StoredKind& each : stored_kinds()) {
    if (each.kind.name == name && each.kind.api_version == api_version) return &each;
  }
  return nullptr;
}

}  // namespace tenon::cli
