#include "cli/live_plan/objects.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "aws/keys.hpp"
#include "cli/convert/upgrade.hpp"
#include "cli/snapshot/kinds.hpp"
#include "legacy/mapping.hpp"

namespace tenon::cli {
namespace {

using legacy::object_in;

// Controllers make these, and a file that has them is a dump.
constexpr auto never_applied =
    std::to_array<std::string_view>({"Node", "NodeClaim", "CSINode", "Event"});

json::Object parse_object(std::string_view text) {
  return read_json(text, [](Field root) { return root.value().as_object(); }).value();
}

template <class Read>
auto read_as(const json::Object& object, Read reader) {
  return read_json(json::text(object), reader);
}

json::Value spec_field(const json::Object& object, std::string_view name) {
  return read_as(object, [name](Field root) { return root["spec"][name].value(); }).value();
}

// The spec is the file's. Labels and annotations add up, and the rest stays as it is.
json::Object merged(json::Object file, json::Object live) {
  json::Object& metadata = object_in(live, "metadata");
  for (const char* const map : {"labels", "annotations"}) {
    for (const auto& entry : object_in(object_in(file, "metadata"), map)) {
      object_in(metadata, map)[entry.key()] = entry.value();
    }
  }
  // An autoscaler's count survives a manifest that has none.
  if (const json::Value replicas = spec_field(live, "replicas"); !replicas.is_null()) {
    object_in(file, "spec").emplace("replicas", replicas);
  }
  file["metadata"] = std::move(metadata);
  file["status"] = std::move(live["status"]);
  return file;
}

void set_conditions(json::Object& object, std::span<const std::string_view> checks,
                    std::string_view failed, const std::string& why, Time now) {
  api::ConditionEditor editor(read_as(object, api::read_metadata).value(), {}, checks, now);
  for (const std::string_view check : checks) editor.set(check, api::Status::yes);
  if (!why.empty()) editor.set(failed, api::Status::no, "NotReady", why);
  object_in(object, "status")["conditions"] = to_json(editor.conditions());
}

class Store {
 public:
  Store(Replay& before, Applied& applied)
      : before_(before), applied_(applied), notes_(applied.notes), now_(before.view().now()) {}

  void add(const Manifest& manifest, const std::string& default_ns) {
    const StoredKind* const kind = find_stored_kind(manifest.api_version, manifest.kind);
    const Field metadata = manifest.object["metadata"];
    if (kind == nullptr || std::ranges::contains(never_applied, manifest.kind) ||
        metadata["annotations"]["helm.sh/hook"].view().starts_with("test")) {
      ++applied_.skipped[manifest.kind];
      return;
    }
    if (manifest.kind == "PodDisruptionBudget") {
      std::ignore = api::read_pod_disruption_budget(manifest.object);
    }
    Written written{
        manifest.kind, {.name = manifest.name}, parse_object(kind->redact(manifest.object))};
    if (kind->namespaced) written.key.ns = manifest.ns.empty() ? default_ns : manifest.ns;
    if (written.key.name.empty()) {
      written.key.name =
          fmt::format("{}{}", metadata["generateName"].required().view(), all_.size());
    }
    if (const std::string* const live = before_.capture().find(written.kind, written.key)) {
      // Nothing that a plan depends on can be changed in these.
      if (written.kind == "Pod" || written.kind == "PersistentVolumeClaim") return;
      written.before = parse_object(*live);
      written.object = merged(std::move(written.object), *written.before);
    } else {
      create(written);
    }
    std::erase_if(all_, [&](const Written& each) {
      return each.kind == written.kind && each.key == written.key;
    });
    all_.push_back(std::move(written));
  }

  std::vector<Written> finish() && {
    for (Written& each : all_) {
      if (each.kind == "EC2NodeClass") resolve_class(each);
      if (each.kind == "PodDisruptionBudget") count_budget(each);
      if (each.kind == "DaemonSet") applied_.daemon_sets.insert(each.key);
      if (each.kind != "Pod") put(each);
    }
    // A pool whose class is in the files may become ready too.
    for (const std::string& text : std::vector(applied_.capture.of("NodePool"))) judge_pool(text);
    return std::move(all_);
  }

 private:
  void create(Written& written) const {
    json::Object& metadata = object_in(written.object, "metadata");
    for (const char* const key : {"uid", "ownerReferences", "deletionTimestamp"})
      metadata.erase(key);
    metadata["name"] = written.key.name;
    metadata["namespace"] = written.key.ns;
    if (written.kind != "Pod") metadata["uid"] = written.kind + '/' + written.key.text();
    metadata["resourceVersion"] = "1";
    metadata["generation"] = 1;
    metadata["creationTimestamp"] = format_time(now_);
    written.object.erase("status");
    if (written.kind == "Pod") object_in(written.object, "spec").erase("nodeName");
    if (written.kind == "Namespace") {
      object_in(metadata, "labels")["kubernetes.io/metadata.name"] = written.key.name;
    }
  }

  void put(const Written& written) {
    std::vector<std::string>& objects = applied_.capture.objects[written.kind];
    const std::string* const old = applied_.capture.find(written.kind, written.key);
    (old != nullptr ? objects[old - objects.data()] : objects.emplace_back()) =
        json::text(written.object);
  }

  void count_budget(Written& written) const {
    const auto budget = read_as(written.object, api::read_pod_disruption_budget).value();
    std::int64_t healthy = 0;
    for (const api::PodPtr& pod : before_.view().cluster().pods.all()) {
      if (pod->active() && pod->ready && budget.covers(*pod)) ++healthy;
    }
    const json::Value least = spec_field(written.object, "minAvailable");
    const bool allows = !budget.never_allows && (!least.is_int64() || healthy > least.get_int64());
    object_in(written.object, "status")["disruptionsAllowed"] = allows ? 1 : 0;
  }

  // The drift hash is the spec's hash XOR that of the cluster's CA, which no snapshot has.
  static void restamp(json::Object& node_class, const aws::NodeClass& before) {
    json::Object& annotations = object_in(object_in(node_class, "metadata"), "annotations");
    const auto number = [](std::string_view text) {
      std::uint64_t value = 0;
      std::from_chars(text.begin(), text.end(), value);
      return value;
    };
    const auto stamp = api::lookup(before.meta.annotations, aws::annotation::class_hash);
    if (!stamp) return;
    annotations[aws::annotation::class_hash] = fmt::to_string(
        number(*stamp) ^ before.spec_hash ^ number(annotations[spec_hash_annotation].as_string()));
  }

  void resolve_class(Written& written) {
    const std::string& name = written.key.name;
    const aws::ClassPtr old = before_.view().cloud().node_class(name);
    const auto differs = [&](std::string_view field) {
      return !old || spec_field(written.object, field) != spec_field(*written.before, field);
    };
    bool changed = !old;
    if (old) {
      restamp(written.object, *old);
      changed = api::value_of(read_as(written.object, api::read_metadata)->annotations,
                              spec_hash_annotation) != fmt::to_string(old->spec_hash);
    }
    if (old && differs("amiSelectorTerms")) {
      changed = true;
      applied_.reimaged.insert(name);
      object_in(written.object, "status").erase("amis");
      notes_.add("The new amiSelectorTerms of EC2NodeClass {} are taken to select other images.",
                 name);
    }
    if (differs("subnetSelectorTerms") || differs("securityGroupSelectorTerms")) {
      changed = true;
      notes_.add(
          "Only AWS can tell which subnets and security groups EC2NodeClass {} selects: they "
          "are taken to be those in use.",
          name);
    }
    if (!changed) return;

    json::Object& status = object_in(written.object, "status");
    for (const std::string& other : before_.capture().of("EC2NodeClass")) {
      const auto subnets =
          read_json(other, [](Field each) { return each["status"]["subnets"].value(); });
      if (status["subnets"].is_null() && subnets) status["subnets"] = *subnets;
    }
    const std::vector<Error> problems =
        aws::class_problems(read_as(written.object, aws::read_node_class).value().spec);
    unready_[name] = problems.empty() ? "" : problems.front().message;
    constexpr std::array checks{aws::condition::validation_succeeded};
    set_conditions(written.object, checks, checks.front(), unready_[name], now_);
  }

  void judge_pool(const std::string& text) {
    const auto pool = read_json(text, api::read_node_pool);
    if (!pool || pool->meta.annotations.contains(api::annotation::suspended)) return;
    const std::string& class_name = pool->template_spec.node_class.name;
    const bool in_files = std::ranges::any_of(all_, [&](const Written& each) {
      return each.kind == "NodePool" && each.key == pool->meta.key();
    });
    if (!in_files && !unready_.contains(class_name)) return;

    std::string why;
    if (const auto judged = unready_.find(class_name); judged != unready_.end()) {
      why = judged->second;
    } else if (const aws::ClassPtr found = before_.view().cloud().node_class(class_name)) {
      if (!is_ready(found->meta, found->status.conditions)) why = "it is not ready";
    } else {
      why = "it does not exist";
    }
    if (!why.empty()) why = fmt::format("EC2NodeClass {}: {}", class_name, why);
    Written judged{"NodePool", pool->meta.key(), parse_object(text)};
    set_conditions(judged.object, api::NodePool::readiness, api::condition::node_class_ready, why,
                   now_);
    put(judged);
  }

  Replay& before_;
  Applied& applied_;
  Notes& notes_;
  Time now_;
  std::vector<Written> all_;
  std::map<std::string, std::string> unready_;  // Why, or empty, for each class that has changed.
};

}  // namespace

std::vector<Written> store_objects(Replay& before, const Manifests& files,
                                   const std::string& default_ns, Applied& applied) {
  const Upgraded upgraded =
      upgrade(files, {.settings{.default_instance_profile = "any"}, .assume_classes = true});
  if (upgraded.rewritten > 0) {
    applied.notes.add(
        "Objects of older APIs were converted without the controller's settings, so "
        "their nodes may seem to drift when they would not.");
  }
  Store store(before, applied);
  for (const Manifest& manifest : upgraded.objects) {
    read(manifest, [&](Field) { store.add(manifest, default_ns); });
  }
  return std::move(store).finish();
}

}  // namespace tenon::cli
