#include "legacy/translator.hpp"

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "base/text.hpp"
#include "kube/merge_diff.hpp"
#include "kube/status.hpp"
#include "kube/work_queue.hpp"
#include "legacy/objects.hpp"
#include "runtime/log.hpp"

namespace tenon::legacy {
namespace {

using api::Status;
using ProvisionerPtr = std::shared_ptr<const Provisioner>;

// An upgrade of the cluster can change the image family, and the API server keeps an event for an
// hour.
constexpr Duration look_again = 5min;
constexpr Duration warn_again = 55min;

struct Readiness {
  Status status = Status::yes;
  std::string reason;
  std::string message;
};

// Something that only the user can put right.
std::unexpected<Error> cannot(std::string_view reason, std::string message) {
  return std::unexpected(Error{ErrorKind::invalid, std::move(message), std::string(reason)});
}

bool belongs_to(const Stored& object, const Provisioner& provisioner) {
  const api::OwnerReference* const owner = object.meta.owner(Provisioner::kind.name);
  return owner != nullptr && owner->uid == provisioner.meta.uid;
}

// The first check that failed is the cause; Ready only lists them.
template <class T>
Readiness readiness_of(const std::shared_ptr<const Verbatim<T>>& object) {
  if (object && is_ready(object->meta, object->conditions)) return {};
  for (const api::Condition& each : object ? object->conditions : api::Conditions()) {
    if (each.status != Status::no || each.type == api::ready_condition ||
        each.type == api::condition::registration_healthy ||
        each.reason == "NodeClassReadinessUnknown" || each.reason == "DependenciesNotReady" ||
        each.observed_generation != object->meta.generation) {
      continue;
    }
    return {Status::no, each.reason, each.message};
  }
  return {Status::unknown, "AwaitingReconciliation",
          fmt::format("Its {} is being checked", T::kind.name)};
}

// The status of a class as an AWSNodeTemplate spells it.
json::Object template_status(const json::Object& class_status) {
  json::Object status;
  const auto copy = [&](std::string_view list, Names fields) {
    const json::Value* const all = class_status.if_contains(list);
    if (all == nullptr || !all->is_array()) return;
    json::Array& copies = status[list].emplace_array();
    for (const json::Value& each : all->get_array()) {
      json::Object& entry = copies.emplace_back(json::Object()).get_object();
      for (const std::string_view field : fields) {
        if (const auto* const value = each.as_object().if_contains(field)) entry[field] = *value;
      }
    }
  };
  copy("subnets", {"id", "zone"});
  copy("securityGroups", {"id", "name"});
  copy("amis", {"id", "name", "requirements"});
  return status;
}

}  // namespace

class Translator::Worker {
 public:
  Worker(control::Services& services, Settings settings, MinorVersion kubernetes_minor);

 private:
  Task<> start();
  void add_users_of(std::string_view template_name);

  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<>> generate(ProvisionerPtr provisioner);
  Task<Result<>> suspend(ProvisionerPtr provisioner, std::string why);
  Task<Result<>> resume(api::ObjectKey key);
  template <class T>
  Result<> check_ours(const kube::Informer<T>& informer, const Provisioner& provisioner) const;
  template <class T>
  Task<Result<>> keep(kube::Informer<T>& informer, ProvisionerPtr provisioner, json::Object spec);
  void report_old_nodes(const Provisioner& provisioner);

  Task<Result<kube::Next>> reconcile_template(api::ObjectKey key);

  template <class T>
  Task<Result<kube::Next>> write_status(kube::Informer<T>& informer,
                                        std::shared_ptr<const T> object, Readiness ready,
                                        json::Object wanted);

  control::Services& services_;
  Settings settings_;
  MinorVersion kubernetes_minor_;
  kube::Informer<Provisioner> provisioners_;
  kube::Informer<NodeTemplate> templates_;
  kube::Informer<Verbatim<api::NodePool>> pools_;
  kube::Informer<Verbatim<aws::NodeClass>> classes_;
  kube::WorkQueue provisioner_queue_;
  kube::WorkQueue template_queue_;
  Scope scope_;
};

Translator::Worker::Worker(control::Services& services, Settings settings,
                           MinorVersion kubernetes_minor)
    : services_(services),
      settings_(std::move(settings)),
      kubernetes_minor_(std::move(kubernetes_minor)),
      provisioners_(services.kube,
                    [this](Field object) {
                      const auto map = [this](Field all) {
                        return map_provisioner(all, settings_);
                      };
                      return Provisioner{read_stored(object), try_read_object(object, map)};
                    }),
      templates_(services.kube,
                 [this](Field object) {
                   const auto map = [this](Field all) {
                     return map_node_template(all["spec"], settings_);
                   };
                   return NodeTemplate{read_stored(object), try_read_object(object, map)};
                 }),
      pools_(services.kube, read_verbatim<api::NodePool>),
      classes_(services.kube, read_verbatim<aws::NodeClass>),
      provisioner_queue_(services.loop,
                         {.name = "provisioner.mapping",
                          .kind = Provisioner::kind.name,
                          .metrics = &services.metrics},
                         std::bind_front(&Worker::reconcile, this)),
      template_queue_(services.loop,
                      {.name = "awsnodetemplate.status",
                       .kind = NodeTemplate::kind.name,
                       .metrics = &services.metrics},
                      std::bind_front(&Worker::reconcile_template, this)),
      scope_(services.loop) {
  const auto on_namesake = [this](const auto& before, const auto& after) {
    provisioner_queue_.add((after ? after : before)->meta.key());
    for (const auto& each : templates_.all()) template_queue_.add(each->meta.key());
  };
  provisioners_.on_change(on_namesake);
  pools_.on_change(on_namesake);
  classes_.on_change(on_namesake);
  templates_.on_change([this](const auto& before, const auto& after) {
    template_queue_.add((after ? after : before)->meta.key());
    add_users_of((after ? after : before)->meta.name);
  });
  scope_.spawn(start());
}

void Translator::Worker::add_users_of(std::string_view template_name) {
  for (const ProvisionerPtr& each : provisioners_.all()) {
    if (each->pool && each->pool->class_name == template_name) {
      provisioner_queue_.add(each->meta.key());
    }
  }
}

// Under Karpenter's own CRDs or roles the old kinds are out of reach, which is no error.
Task<> Translator::Worker::start() {
  for (bool said = false;; co_await sleep(services_.loop, 30s)) {
    Result<std::string> listed;
    for (const api::Kind& kind : {Provisioner::kind, NodeTemplate::kind}) {
      kube::Client::Request request{.path = kube::path_of(kind) + "?limit=1"};
      if (listed) listed = co_await services_.kube.send(std::move(request));
    }
    if (listed) break;
    if (listed.error().code == "403" && !std::exchange(said, true)) {
      log::info("going without a permission",
                {{"controller", "provisioner.mapping"}, {"reason", listed.error().message}});
    }
  }
  const std::array<kube::Mirror*, 4> mirrors{&provisioners_, &templates_, &pools_, &classes_};
  for (kube::Mirror* const mirror : mirrors) mirror->start();
  while (!std::ranges::all_of(mirrors, &kube::Mirror::synced))
    co_await sleep(services_.loop, 100ms);
  provisioner_queue_.start();
  template_queue_.start();
}

Task<Result<kube::Next>> Translator::Worker::reconcile(api::ObjectKey key) {
  const ProvisionerPtr provisioner = provisioners_.find(key);
  // Kubernetes deletes what it owned, or with `--cascade=orphan` hands that over to the user.
  if (!provisioner || provisioner->meta.deleting()) {
    co_return (co_await resume(key)).transform([] { return kube::Next::done(); });
  }
  report_old_nodes(*provisioner);

  const Result<> generated = co_await generate(provisioner);
  if (!generated && !failed_with(generated, ErrorKind::invalid)) {
    co_return std::unexpected(generated.error());
  }
  if (!generated) {
    const Result<> suspended = co_await suspend(provisioner, generated.error().message);
    if (!suspended) co_return std::unexpected(suspended.error());
  }

  auto pool = pools_.find(key);
  if (pool && !belongs_to(*pool, *provisioner)) pool = nullptr;
  json::Object status;
  if (const auto* const resources = pool ? pool->status.if_contains("resources") : nullptr) {
    status["resources"] = *resources;
  }
  Readiness ready = generated
                        ? readiness_of(pool)
                        : Readiness{Status::no, generated.error().code, generated.error().message};
  // The pool can only say that its class is not ready.
  if (Readiness cause = readiness_of(classes_.find(key)); generated && cause.status == Status::no) {
    ready = std::move(cause);
  }
  co_return co_await write_status(provisioners_, provisioner, std::move(ready), std::move(status));
}

Task<Result<>> Translator::Worker::generate(ProvisionerPtr provisioner) {
  if (!provisioner->pool) co_return cannot("ValidationFailed", provisioner->pool.error().message);
  const MappedPool& pool = *provisioner->pool;
  std::optional<MappedClass> node_class = pool.inline_class;
  if (!node_class) {
    const auto found = templates_.named(pool.class_name);
    if (const auto problem = templates_.problem(); problem && !found) {
      co_return fail(ErrorKind::not_ready, "{}", problem->message);
    }
    if (!found || found->meta.deleting()) {
      co_return cannot(
          "NodeTemplateNotFound",
          fmt::format("spec.providerRef: AWSNodeTemplate {} does not exist; create it, "
                      "or name another",
                      pool.class_name));
    }
    if (!found->node_class) {
      co_return cannot("NodeTemplateInvalid", fmt::format("AWSNodeTemplate {}: {}", pool.class_name,
                                                          found->node_class.error().message));
    }
    node_class = *found->node_class;
  }
  if (needs_al2_images(node_class->spec)) {
    const Result<std::int64_t> minor = co_await kubernetes_minor_();
    if (!minor) co_return fail(ErrorKind::failed, "{}", minor.error().message);
    suit_version(*node_class, *minor);
  }
  for (const api::Warning& warning : node_class->warnings) {
    services_.events.publish(*provisioner, {.reason = warning.reason,
                                            .message = warning.message,
                                            .warning = true,
                                            .quiet_for = warn_again});
  }

  Result<> done = check_ours(pools_, *provisioner);
  if (done) done = check_ours(classes_, *provisioner);
  json::Object class_spec =
      class_for_provisioner(provisioner->meta.name, pool, std::move(node_class->spec), settings_);
  if (done) done = co_await keep(classes_, provisioner, std::move(class_spec));
  if (done) done = co_await keep(pools_, provisioner, pool.spec);
  co_return done;
}

template <class T>
Result<> Translator::Worker::check_ours(const kube::Informer<T>& informer,
                                        const Provisioner& provisioner) const {
  const auto found = informer.find(provisioner.meta.key());
  if (!found || (belongs_to(*found, provisioner) && !found->meta.deleting())) return {};
  const std::string title = fmt::format("{} {}", T::kind.name, found->meta.name);
  if (found->meta.deleting()) {
    return cannot("AwaitingDeletion",
                  title + " is being deleted; it is made anew once it has gone");
  }
  return cannot("NameInUse", title +
                                 " exists and was not made from this Provisioner; delete one of "
                                 "the two, or give the Provisioner another name");
}

template <class T>
Task<Result<>> Translator::Worker::keep(kube::Informer<T>& informer, ProvisionerPtr provisioner,
                                        json::Object spec) {
  // Again, as the cache may have moved on while an earlier write waited.
  if (Result<> ours = check_ours(informer, *provisioner); !ours) co_return ours;
  const api::Metadata& source = provisioner->meta;
  const auto stored = informer.find(source.key());
  json::Object annotations;
  annotations[api::annotation::provisioner] = source.name;

  Result<std::shared_ptr<const T>> written;
  if (!stored) {
    api::OwnerReference owner = owned_by(Provisioner::kind, source);
    owner.controller = true;
    json::Object object{
        {"metadata", json::Object{{"name", source.name},
                                  {"annotations", annotations},
                                  {"ownerReferences", json::Array(1, to_json(owner))}}},
        {"spec", std::move(spec)}};
    written = co_await informer.create(source.key(), std::move(object));
  } else {
    const api::Labels& marks = stored->meta.annotations;
    json::Object change = kube::merge_diff(stored->spec, spec);
    if (change.empty() && !marks.contains(api::annotation::suspended) &&
        api::value_of(marks, api::annotation::provisioner) == source.name) {
      co_return Result<>();
    }
    annotations[api::annotation::suspended] = nullptr;
    kube::Patch patch = kube::metadata_patch(stored->meta, {{"annotations", annotations}});
    patch.body["spec"] = std::move(change);
    written = co_await informer.patch(source.key(), std::move(patch));
  }
  if (written) co_return Result<>();
  if (written.error().kind != ErrorKind::invalid) co_return std::unexpected(written.error());
  co_return cannot("ValidationFailed", fmt::format("the {} that stands for it was refused: {}",
                                                   T::kind.name, written.error().message));
}

// The pool keeps its last good spec, launches nothing, and loses no node.
Task<Result<>> Translator::Worker::suspend(ProvisionerPtr provisioner, std::string why) {
  const auto pool = pools_.find(provisioner->meta.key());
  why = fmt::format("Provisioner {}: {}", provisioner->meta.name, shorten(why, 1000));
  if (!pool || !belongs_to(*pool, *provisioner) ||
      api::value_of(pool->meta.annotations, api::annotation::suspended) == why) {
    co_return Result<>();
  }
  json::Object metadata;
  object_in(metadata, "annotations")[api::annotation::suspended] = why;
  const auto written = co_await pools_.patch(pool->meta.key(),
                                             kube::metadata_patch(pool->meta, std::move(metadata)));
  co_return written.transform([](const auto&) {});
}

// A pool that was handed over must not stay suspended for a Provisioner that has gone.
Task<Result<>> Translator::Worker::resume(api::ObjectKey key) {
  const auto pool = pools_.find(key);
  if (!pool || pool->meta.owner(Provisioner::kind.name) != nullptr ||
      !api::value_of(pool->meta.annotations, api::annotation::suspended)
           .starts_with("Provisioner ")) {
    co_return Result<>();
  }
  json::Object metadata;
  object_in(metadata, "annotations")[api::annotation::suspended] = nullptr;
  const auto written =
      co_await pools_.patch(key, kube::metadata_patch(pool->meta, std::move(metadata)));
  co_return written.transform([](const auto&) {});
}

// An alpha controller's nodes have no NodeClaim, so nothing here will ever remove them.
void Translator::Worker::report_old_nodes(const Provisioner& provisioner) {
  std::vector<std::string_view> names;
  for (const control::NodePtr& node : services_.cluster.nodes.all()) {
    const api::Labels& labels = node->meta.labels;
    if (api::lookup(labels, api::label::provisioner) == provisioner.meta.name &&
        !labels.contains(api::label::node_pool)) {
      names.push_back(node->meta.name);
    }
  }
  if (names.empty()) return;
  services_.events.publish(
      provisioner,
      {.reason = "UnmanagedNodes",
       .message = fmt::format("Nodes from an earlier Karpenter are left alone and count against no "
                              "limit. Drain each, terminate its instance and remove its finalizer "
                              "karpenter.sh/termination: {}",
                              shorten(fmt::to_string(fmt::join(names, ", ")), 500)),
       .warning = true,
       .quiet_for = warn_again});
}

Task<Result<kube::Next>> Translator::Worker::reconcile_template(api::ObjectKey key) {
  const auto node_template = templates_.find(key);
  if (!node_template || node_template->meta.deleting()) co_return kube::Next::done();
  Readiness ready{Status::unknown, "Unused", "No working Provisioner refers to it"};
  json::Object status;
  for (const ProvisionerPtr& each : provisioners_.all()) {
    const auto node_class = classes_.find(each->meta.key());
    if (!each->pool || each->pool->class_name != key.name || !node_class ||
        !belongs_to(*node_class, *each)) {
      continue;
    }
    ready = readiness_of(node_class);
    status = template_status(node_class->status);
    break;
  }
  if (!node_template->node_class) {
    ready = {Status::no, "ValidationFailed", node_template->node_class.error().message};
  }
  co_return co_await write_status(templates_, node_template, std::move(ready), std::move(status));
}

template <class T>
Task<Result<kube::Next>> Translator::Worker::write_status(kube::Informer<T>& informer,
                                                          std::shared_ptr<const T> object,
                                                          Readiness ready, json::Object wanted) {
  const auto newest = informer.find(object->meta.key());
  // A newer version is in the queue, and this verdict is not about it.
  if (!newest || newest->meta.generation != object->meta.generation) co_return kube::Next::done();
  json::Object change = kube::merge_diff(newest->status, wanted);
  change.erase("conditions");
  const kube::EditConditions edit = [&ready](api::ConditionEditor& conditions) {
    conditions.set(api::ready_condition, ready.status, ready.reason, ready.message);
  };
  const auto written = co_await kube::update_status(
      informer, services_.events, services_.loop.now(), object, edit, std::move(change));
  co_return written.transform([](const auto&) { return kube::Next::after(look_again); });
}

Translator::Translator(control::Services& services, Settings settings,
                       MinorVersion kubernetes_minor)
    : worker_(
          std::make_unique<Worker>(services, std::move(settings), std::move(kubernetes_minor))) {}

Translator::~Translator() = default;

}  // namespace tenon::legacy
