#include "cli/convert/upgrade.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "base/text.hpp"
#include "legacy/objects.hpp"

namespace tenon::cli {
namespace {

using Level = Upgraded::Finding::Level;
using legacy::MappedClass;
using legacy::MappedPool;

enum class Form {
  other,
  provisioner,
  node_template,
  beta_pool,
  beta_class,
  pool,
  node_class,
  old_claim
};

struct KnownForm {
  std::string_view api_version;
  std::string_view kind;
  Form form;
};

// The newest of a kind comes first.
constexpr auto known_forms = std::to_array<KnownForm>({
    {"karpenter.sh/v1", "NodePool", Form::pool},
    {"karpenter.sh/v1", "NodeClaim", Form::other},
    {"karpenter.k8s.aws/v1", "EC2NodeClass", Form::node_class},
    {"karpenter.sh/v1beta1", "NodePool", Form::beta_pool},
    {"karpenter.sh/v1beta1", "NodeClaim", Form::old_claim},
    {"karpenter.k8s.aws/v1beta1", "EC2NodeClass", Form::beta_class},
    {"karpenter.sh/v1alpha5", "Provisioner", Form::provisioner},
    {"karpenter.sh/v1alpha5", "Machine", Form::old_claim},
    {"karpenter.k8s.aws/v1alpha1", "AWSNodeTemplate", Form::node_template},
});

// To pass over a misspelt Provisioner would lose it in silence.
Form form_of(const Manifest& manifest) {
  const bool ours = lower_case(manifest.api_version).starts_with("karpenter.");
  if (!ours && manifest.group().contains('.')) return Form::other;
  std::vector<std::string_view> versions;
  for (const KnownForm& known : known_forms) {
    if (lower_case(known.kind) != lower_case(manifest.kind)) continue;
    if (known.kind != manifest.kind) {
      manifest.object["kind"].reject(fmt::format("write {}", known.kind));
    }
    if (known.api_version == manifest.api_version) return known.form;
    versions.push_back(known.api_version);
  }
  if (!versions.empty()) {
    manifest.object["apiVersion"].reject(
        fmt::format("a {} is read as {}; write that", manifest.kind, fmt::join(versions, " or ")));
  }
  if (ours &&
      (manifest.api_version.ends_with("/v1alpha5") || manifest.api_version.ends_with("/v1beta1") ||
       manifest.api_version == legacy::NodeTemplate::kind.api_version)) {
    manifest.object["kind"].reject(fmt::format("{} has no kind {:?}; check the spelling",
                                               manifest.api_version, manifest.kind));
  }
  return Form::other;
}

// What the user wrote, without what the API server and the old controller added.
json::Object users_metadata(const Manifest& source, std::string_view name) {
  const Field written = source.object["metadata"];
  api::Labels annotations = api::read_labels(written["annotations"]);
  erase_if(annotations, [](const auto& entry) {
    const std::string& key = entry.first;
    return key.starts_with("kubectl.kubernetes.io/") ||
           key.starts_with("compatibility.karpenter.") ||
           (key.starts_with("karpenter.") && key.contains("-hash"));
  });
  json::Object metadata{{"name", name}};
  if (const api::Labels labels = api::read_labels(written["labels"]); !labels.empty()) {
    metadata["labels"] = api::to_json(labels);
  }
  if (!annotations.empty()) metadata["annotations"] = api::to_json(annotations);
  return metadata;
}

class Upgrader {
 public:
  explicit Upgrader(const UpgradeOptions& options) : options_(options) {}

  Upgraded run(const Manifests& manifests) {
    std::vector<std::pair<const Manifest*, Form>> all;
    for (const Manifest& manifest : manifests.objects()) {
      attempt(manifest, [&] {
        const Form form = form_of(manifest);
        survey(manifest, form);
        all.emplace_back(&manifest, form);
      });
    }
    for (const auto& [manifest, form] : all) attempt(*manifest, [&] { add(*manifest, form); });
    return std::move(result_);
  }

 private:
  // A class or a template that pools may name. One with an error has no spec.
  struct Basis {
    const Manifest* source = nullptr;
    std::optional<json::Object> spec;
  };
  using Bases = std::map<std::string, Basis, std::less<>>;

  void attempt(const Manifest& manifest, const std::function<void()>& step) try {
    step();
  } catch (const FieldError& error) {
    result_.findings.push_back({Level::error, manifest.describe(error), &manifest, error});
  }

  void report(const Manifest& source, Level level, std::string_view remark) {
    // A remark starts with its field, which gives the line.
    try {
      legacy::reject_named_field(source.object, remark);
    } catch (const FieldError& located) {
      result_.findings.push_back({level, source.describe(located), &source, located});
    }
  }

  void report(const Manifest& source, const legacy::Mapped& mapped) {
    for (const std::string& change : mapped.changes) report(source, Level::change, change);
    for (const api::Warning& each : mapped.warnings) report(source, Level::warning, each.message);
  }

  json::Object settle(const Manifest& source, MappedClass mapped) {
    if (options_.kubernetes_minor) {
      suit_version(mapped, *options_.kubernetes_minor);
    } else if (legacy::needs_al2_images(mapped.spec)) {
      mapped.changes.emplace_back(
          "spec: AL2 has no images from Kubernetes 1.33; --kubernetes-version allows for that");
    }
    report(source, mapped);
    return std::move(mapped.spec);
  }

  // Objects may come in any order, so all that others refer to is read first.
  void survey(const Manifest& manifest, Form form) {
    if (form == Form::other || form == Form::old_claim) return;
    const Field object = manifest.object;
    if (form == Form::pool || form == Form::node_class) {
      if (!is_generated(manifest)) taken_.emplace(manifest.kind, manifest.name);
      if (form == Form::node_class) {
        classes_[manifest.name] = {&manifest, legacy::object_or_empty(object["spec"])};
      }
      return;
    }
    ++result_.rewritten;
    if (form == Form::provisioner) {
      provisioners_.insert(manifest.name);
      used_templates_.insert(object["spec"]["providerRef"]["name"].string());
    } else if (form != Form::node_template) {
      taken_.emplace(manifest.kind, manifest.name);
    }
    Basis* basis = nullptr;
    if (form == Form::node_template || form == Form::beta_class) {
      basis = &(form == Form::beta_class ? classes_ : templates_)[manifest.name];
      if (std::exchange(*basis, {&manifest}).source != nullptr) {
        report(manifest, Level::warning, "metadata.name: is defined twice, and this one counts");
      }
    }
    legacy::reject_unknown(object,
                           legacy::Names{"apiVersion", "kind", "metadata", "spec", "status"});
    if (manifest.name.empty()) object["metadata"]["name"].reject("this field is required");
    if (basis == nullptr) return;
    basis->spec = settle(manifest, form == Form::beta_class
                                       ? legacy::map_beta_class(object["spec"])
                                       : map_node_template(object["spec"], options_.settings));
    own_specs_[&manifest] = *basis->spec;
  }

  static bool is_generated(const Manifest& manifest) {
    return std::ranges::any_of(
        manifest.object["metadata"]["ownerReferences"].items(),
        [](Field owner) { return owner["kind"].view() == legacy::Provisioner::kind.name; });
  }

  void add(const Manifest& manifest, Form form) {
    const Field object = manifest.object;
    switch (form) {
      case Form::provisioner:
        return add_provisioner(manifest);
      case Form::node_template:
        if (used_templates_.contains(manifest.name)) return;
        report(manifest, Level::change,
               "metadata.name: no Provisioner here names it, so it becomes a class of this name, "
               "with no kubelet settings or Provisioner's tags");
        expect_free(manifest, aws::NodeClass::kind, manifest.name,
                    provisioners_.contains(manifest.name));
        [[fallthrough]];
      case Form::beta_class:
        return emit_class(manifest, manifest.name, own_specs_.at(&manifest), &manifest);
      case Form::beta_pool:
        return add_pool(manifest, legacy::map_beta_pool(object));
      case Form::old_claim:
        return report(manifest, Level::warning,
                      "kind: left out, as only a controller writes these; drain its node by hand");
      case Form::pool:
      case Form::node_class:
        // A dump of a cluster has a Provisioner and also what Tenon made of it.
        if (is_generated(manifest) && provisioners_.contains(manifest.name)) return;
        if (object["metadata"]["annotations"][api::annotation::pool_kubelet]) {
          ++result_.rewritten;
          return add_pool(manifest, legacy::map_annotated_pool(object));
        }
        [[fallthrough]];
      case Form::other:
        result_.objects.push_back(manifest);
    }
  }

  // Null if it has an error of its own.
  const Basis* find_basis(const Manifest& user, const Bases& bases, const std::string& name,
                          std::string_view field, std::string_view kind) {
    if (const auto found = bases.find(name); found != bases.end()) {
      return found->second.spec ? &found->second : nullptr;
    }
    const std::string problem = fmt::format("{}: {} {} is not in the files", field, kind, name);
    if (!options_.assume_classes) {
      legacy::reject_named_field(user.object, problem + "; add it with another -f");
    }
    report(user, Level::warning, problem + ", so a default AL2023 class stands in");
    return &assumed_;
  }

  void add_provisioner(const Manifest& source) {
    const MappedPool pool = map_provisioner(source.object, options_.settings);
    expect_free(source, api::NodePool::kind, source.name);
    expect_free(source, aws::NodeClass::kind, source.name);
    Basis own;
    const Basis* const basis = pool.inline_class
                                   ? &own
                                   : find_basis(source, templates_, pool.class_name,
                                                "spec.providerRef.name", "AWSNodeTemplate");
    if (basis == nullptr) return;
    report(source, pool);
    if (pool.inline_class) own.spec = settle(source, *pool.inline_class);
    report(source, Level::change,
           fmt::format("spec.{}: becomes EC2NodeClass {}, with this Provisioner's kubelet settings "
                       "and the tags that old IAM policies look for",
                       pool.inline_class ? "provider" : "providerRef", source.name));

    json::Object metadata = users_metadata(source, source.name);
    legacy::object_in(metadata, "annotations")[api::annotation::provisioner] = source.name;
    emit(source, api::NodePool::kind, std::move(metadata), pool.spec);
    emit_class(basis->source != nullptr ? *basis->source : source, source.name,
               class_for_provisioner(source.name, pool, *basis->spec, options_.settings),
               basis->source);
  }

  // Other pools, perhaps in other files, may share its class, so kubelet settings need a copy.
  void add_pool(const Manifest& source, MappedPool pool) {
    report(source, pool);
    if (pool.kubelet.empty()) {
      return emit(source, api::NodePool::kind, users_metadata(source, source.name), pool.spec);
    }
    const Basis* const basis = find_basis(source, classes_, pool.class_name,
                                          "spec.template.spec.nodeClassRef.name", "EC2NodeClass");
    if (basis == nullptr) return;
    const std::string name = fmt::format("{}-{}", pool.class_name, source.name);
    const auto copy = copies_.try_emplace(name, source.name).first;
    expect_free(source, aws::NodeClass::kind, name,
                copy->second != source.name || provisioners_.contains(name));
    if (!api::is_label_value(name)) {
      source.object["metadata"]["name"].reject(
          fmt::format("its own class would be {}, which is too long; shorten either name", name));
    }
    report(source, Level::change,
           fmt::format("spec.template.spec.kubelet: v1 has this on the class, so the pool gets a "
                       "copy of its own, {}; its nodes will drift",
                       name));
    pool.use_class(name);
    json::Object spec = *basis->spec;
    spec["kubelet"] = pool.kubelet;
    emit(source, api::NodePool::kind, users_metadata(source, source.name), pool.spec);
    emit_class(basis->source != nullptr ? *basis->source : source, name, spec, basis->source);
  }

  void expect_free(const Manifest& source, const api::Kind& kind, const std::string& name,
                   bool also_generated = false) const {
    if (!also_generated && !taken_.contains({std::string(kind.name), name})) return;
    source.object["metadata"]["name"].reject(
        fmt::format("it needs the name {} for its {}, but another in the files has that; rename or "
                    "leave out one of the two",
                    name, kind.name));
  }

  // A plan takes its zones from the subnets that a class has found.
  void emit_class(const Manifest& source, std::string_view name, const json::Object& spec,
                  const Manifest* with_status) {
    json::Object status;
    if (with_status != nullptr)
      legacy::copy_fields(with_status->object["status"], {"subnets"}, status);
    emit(source, aws::NodeClass::kind, users_metadata(source, name), spec, status);
  }

  void emit(const Manifest& source, const api::Kind& kind, json::Object metadata,
            const json::Object& spec, const json::Object& status = {}) {
    const std::string name(metadata.at("name").as_string());
    json::Object object{{"apiVersion", kind.api_version},
                        {"kind", kind.name},
                        {"metadata", std::move(metadata)},
                        {"spec", spec}};
    if (!status.empty()) object["status"] = status;
    result_.objects.push_back(
        {.object = result_.documents.emplace_back().parse(json::text(object)).value(),
         .api_version = std::string(kind.api_version),
         .kind = std::string(kind.name),
         .name = name,
         .file = source.file,
         .line_of = [&source](const FieldPath&) { return source.line_of(source.path); }});
  }

  const UpgradeOptions& options_;
  const Basis assumed_{
      .spec = json::Object{
          {"amiSelectorTerms", json::Array(1, json::Object{{"alias", "al2023@latest"}})}}};
  Bases templates_;
  Bases classes_;
  std::map<const Manifest*, json::Object> own_specs_;
  std::set<std::string> provisioners_;
  std::set<std::string> used_templates_;
  std::set<std::pair<std::string, std::string>> taken_;  // Kinds and names that the files have.
  std::map<std::string, std::string> copies_;            // The pool that each copied class is for.
  Upgraded result_;
};

}  // namespace

const Upgraded::Finding* Upgraded::first_error() const {
  const auto found = std::ranges::find(findings, Level::error, &Finding::level);
  return found == findings.end() ? nullptr : &*found;
}

Upgraded upgrade(const Manifests& manifests, const UpgradeOptions& options) {
  return Upgrader(options).run(manifests);
}

}  // namespace tenon::cli
