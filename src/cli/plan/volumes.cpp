#include "cli/plan/volumes.hpp"

#include <algorithm>

namespace tenon::cli {
namespace {

constexpr std::string_view ebs_driver = "ebs.csi.aws.com";
constexpr std::string_view no_provisioner = "kubernetes.io/no-provisioner";
// No real class can have this name.
constexpr std::string_view assumed_class = "(assumed)";

bool is_default(const api::StorageClass& storage_class) {
  return api::value_of(storage_class.meta.annotations,
                       "storageclass.kubernetes.io/is-default-class") == "true";
}

}  // namespace

Volumes::Volumes(const Inventory& inventory, engine::Storage& storage, Notes& notes)
    : storage_(storage), notes_(notes), default_class_(assumed_class) {
  Time newest_default = Time::min();
  for (const auto& [key, definition] : inventory.of("StorageClass")) {
    const auto& added = storage_.classes[key.name] =
        std::make_shared<api::StorageClass>(read_object(definition, api::read_storage_class));
    if (is_default(*added) && added->meta.created_at > newest_default) {
      newest_default = added->meta.created_at;
      default_class_ = key.name;
    }
  }
  for (const auto& [key, definition] : inventory.of("PersistentVolume")) add_volume(definition);

  const auto& claims = inventory.of("PersistentVolumeClaim");
  for (const auto& [key, definition] : claims) {
    const std::string name = read_object(definition, api::read_volume_claim).volume_name;
    std::erase_if(free_volumes_, [&](const FreeVolume& volume) { return volume.name == name; });
  }
  for (const auto& [key, definition] : claims) {
    read(*definition.manifest, [&](Field object) {
      add_claim(read_object(definition, api::read_volume_claim), object["spec"]);
    });
  }
}

void Volumes::add_volume(const Definition& definition) {
  const std::string& name = definition.key.name;
  const auto& volume = storage_.volumes[name] =
      std::make_shared<api::PersistentVolume>(read_object(definition, api::read_volume));
  read(*definition.manifest, [&](Field object) {
    const Field spec = object["spec"];
    if (const Field claim = spec["claimRef"]) {
      reserved_volumes_[{claim["namespace"].string(), claim["name"].string()}] = name;
      return;
    }
    free_volumes_.push_back({name, spec["storageClassName"].string(),
                             api::read_resources(spec["capacity"]).get("storage"),
                             volume->meta.labels});
  });
}

// The smallest that is large enough, as Kubernetes chooses.
std::string Volumes::take_free_volume(const std::string& storage_class, Field claim_spec) {
  const std::int64_t bytes =
      api::read_resources(claim_spec["resources"]["requests"]).get("storage");
  const auto selector = api::read_label_selector(claim_spec["selector"]);
  auto best = free_volumes_.end();
  for (auto volume = free_volumes_.begin(); volume != free_volumes_.end(); ++volume) {
    if (volume->storage_class != storage_class || volume->bytes < bytes) continue;
    if (selector && !selector->matches(volume->labels)) continue;
    if (best == free_volumes_.end() || volume->bytes < best->bytes) best = volume;
  }
  if (best == free_volumes_.end()) return {};
  std::string name = std::move(best->name);
  free_volumes_.erase(best);
  return name;
}

void Volumes::add_claim(api::PersistentVolumeClaim claim, Field spec) {
  const api::ObjectKey key = claim.meta.key();
  if (!claim.storage_class) claim.storage_class = default_class_;
  if (const auto reserved = reserved_volumes_.find(key);
      claim.volume_name.empty() && reserved != reserved_volumes_.end()) {
    claim.volume_name = reserved->second;
  }
  if (claim.volume_name.empty()) {
    claim.volume_name =
        take_free_volume(claim.storage_class == assumed_class ? "" : *claim.storage_class, spec);
  }
  claim.bind_completed = !claim.volume_name.empty();
  storage_.claims[key] = std::make_shared<api::PersistentVolumeClaim>(std::move(claim));
}

void Volumes::create_claim(const api::ObjectKey& key, Field claim_template) {
  if (storage_.claims.contains(key)) return;
  api::PersistentVolumeClaim claim = api::read_volume_claim(claim_template);
  claim.meta = {.ns = key.ns, .name = key.name};
  add_claim(std::move(claim), claim_template["spec"]);
}

void Volumes::require_claim(const api::ObjectKey& key) {
  auto& stored = storage_.claims[key];
  if (stored && storage_.volumes.contains(stored->volume_name)) return;

  api::PersistentVolumeClaim claim{.meta = {.ns = key.ns, .name = key.name},
                                   .storage_class = default_class_};
  if (!stored) {
    notes_.add("No PersistentVolumeClaim was given for {}: it is taken to be new.", key.text());
  } else {
    claim = *stored;
  }
  if (claim.bind_completed) {
    notes_.add("No PersistentVolume was given for {}: it is taken to be in its pod's zone.",
               std::exchange(claim.volume_name, {}));
    claim.bind_completed = false;
  }

  if (claim.storage_class->empty()) claim.storage_class = assumed_class;
  const std::string class_name = *claim.storage_class;
  stored = std::make_shared<api::PersistentVolumeClaim>(std::move(claim));

  auto& storage_class = storage_.classes[class_name];
  if (storage_class && storage_class->waits_for_consumer &&
      storage_class->driver != no_provisioner) {
    return;
  }
  api::StorageClass assumed{.meta = {.name = class_name}, .driver = std::string(ebs_driver)};
  if (!storage_class) {
    notes_.add("No StorageClass was given for {}: their volumes are taken to be EBS, in any zone.",
               class_name == assumed_class ? "claims that name none" : "claims of " + class_name);
  } else if (storage_class->driver == no_provisioner) {
    notes_.add(
        "StorageClass {} has too few PersistentVolumes: more are taken to be made as needed.",
        class_name);
    assumed.driver.clear();
  } else {
    notes_.add(
        "StorageClass {} binds at once, so a new volume's zone cannot be known: it is taken to be "
        "its pod's.",
        class_name);
    assumed = *storage_class;
  }
  assumed.waits_for_consumer = true;
  storage_class = std::make_shared<api::StorageClass>(std::move(assumed));
}

}  // namespace tenon::cli
