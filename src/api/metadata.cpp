#include "api/metadata.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace tenon::api {
namespace {

OwnerReference read_owner(Field field) {
  return {.api_version = field["apiVersion"].string(),
          .kind = field["kind"].string(),
          .name = field["name"].string(),
          .uid = field["uid"].string(),
          .controller = field["controller"].boolean(),
          .block_deletion = field["blockOwnerDeletion"].boolean()};
}

}  // namespace

std::string ObjectKey::text() const { return ns.empty() ? name : ns + '/' + name; }

bool Metadata::has_finalizer(std::string_view finalizer) const {
  return std::ranges::contains(finalizers, finalizer);
}

const OwnerReference* Metadata::owner(std::string_view kind) const {
  const auto found = std::ranges::find(owners, kind, &OwnerReference::kind);
  return found == owners.end() ? nullptr : &*found;
}

Metadata read_metadata(Field object) {
  const Field field = object["metadata"];
  Metadata meta{.ns = field["namespace"].string(),
                .name = field["name"].string(),
                .uid = field["uid"].string(),
                .resource_version = static_cast<std::uint64_t>(
                    parse_integer(field["resourceVersion"].scalar()).value_or(0)),
                .generation = field["generation"].integer(),
                .created_at = field["creationTimestamp"].time().value_or(Time{}),
                .deleted_at = field["deletionTimestamp"].time(),
                .labels = read_labels(field["labels"]),
                .annotations = read_labels(field["annotations"]),
                .finalizers = field["finalizers"].strings(),
                .owners = field["ownerReferences"].each(read_owner)};
  // A second copy of the whole object, which nothing here reads.
  meta.annotations.erase("kubectl.kubernetes.io/last-applied-configuration");
  return meta;
}

OwnerReference owned_by(const Kind& kind, const Metadata& owner) {
  return {.api_version = std::string(kind.api_version),
          .kind = std::string(kind.name),
          .name = owner.name,
          .uid = owner.uid,
          .block_deletion = true};
}

json::Object to_json(const OwnerReference& owner) {
  json::Object object{{"apiVersion", owner.api_version},
                      {"kind", owner.kind},
                      {"name", owner.name},
                      {"uid", owner.uid}};
  if (owner.controller) object["controller"] = true;
  if (owner.block_deletion) object["blockOwnerDeletion"] = true;
  return object;
}

}  // namespace tenon::api
