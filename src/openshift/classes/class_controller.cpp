#include "openshift/classes/class_controller.hpp"

#include <fmt/ranges.h>

#include "aws/context.hpp"
#include "base/text.hpp"
#include "kube/merge_diff.hpp"
#include "openshift/classes/generation.hpp"
#include "openshift/keys.hpp"
#include "openshift/objects.hpp"

namespace tenon::openshift {
namespace {

// Not all that a source reads is watched.
constexpr Duration class_resync = 1min;

// A reason for the class's Ready condition, as opposed to a failure that is worth a retry.
std::unexpected<Error> verdict(std::string reason, std::string message) {
  return std::unexpected(Error{ErrorKind::invalid, std::move(message), std::move(reason)});
}

}  // namespace

ClassController::ClassController(control::Services& services, kube::Informer<NodeClass>& classes,
                                 Source& source)
    : services_(services),
      classes_(classes),
      source_(source),
      generated_(services.kube, read_generated_class),
      queue_(services.loop,
             {.name = "openshift.nodeclass",
              .kind = NodeClass::kind.name,
              .metrics = &services.metrics},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  const auto add = [this](const auto& before, const auto& after) {
    queue_.add((after ? after : before)->meta.key());
  };
  classes_.on_change(add);
  generated_.on_change(add);
  source_.on_change = [this] {
    queue_.add({.name = std::string(default_class)});
    for (const ClassPtr& each : classes_.all()) queue_.add(each->meta.key());
  };
  source_.on_change();
  generated_.start();
  queue_.start();
}

Task<Result<kube::Next>> ClassController::reconcile(api::ObjectKey key) {
  // Each cache has logged its own problem.
  if (classes_.problem() || generated_.problem() || source_.problem()) {
    co_return kube::Next::after(500ms);
  }
  Result<> done;
  if (auto spec = source_.default_spec(); spec && key.name == default_class) {
    done = co_await keep_default(std::move(*spec));
  }
  if (const ClassPtr found = classes_.find(key); done && found && !found->meta.deleting()) {
    done = co_await set_finalizer(classes_, key, finalizer::node_class, true);
  }
  if (!done) co_return std::unexpected(done.error());

  const ClassPtr node_class = classes_.find(key);
  if (!node_class) co_return kube::Next::done();
  done = co_await (node_class->meta.deleting() ? finalize(node_class) : synchronize(node_class));
  co_return done.transform([] { return kube::Next::after(class_resync); });
}

Task<Result<>> ClassController::keep_default(json::Object spec) {
  const api::ObjectKey key{.name = std::string(default_class)};
  const ClassPtr existing = classes_.find(key);
  if (!existing) {
    json::Object object{{"metadata", json::Object{{"name", key.name}}}, {"spec", std::move(spec)}};
    co_return aws::without_value(co_await classes_.create(key, std::move(object)));
  }
  if (existing->meta.deleting() || existing->spec == spec) co_return {};
  kube::Patch patch{.body = {{"spec", kube::merge_diff(existing->spec, spec)}},
                    .if_version = existing->meta.resource_version};
  const auto saved = co_await classes_.patch(key, std::move(patch));
  if (!saved) co_return std::unexpected(saved.error());
  services_.events.publish(
      **saved,
      {.reason = "DefaultClassReverted",
       .message = "The spec of the class `default` follows the cluster, and has been set "
                  "back to that. For other settings, create a second OpenshiftEC2NodeClass",
       .warning = true});
  co_return {};
}

Task<Result<>> ClassController::synchronize(ClassPtr node_class) {
  for (const api::Warning& warning : node_class->warnings) {
    services_.events.publish(
        *node_class,
        {.reason = warning.reason, .message = warning.message, .warning = true, .quiet_for = 1h});
  }
  const GeneratedPtr existing = generated_.find(node_class->meta.key());
  std::string in_use(
      existing ? api::value_of(existing->meta.annotations, annotation::user_data_secret) : "");
  const Result<Supply> supply = co_await source_.supply(node_class, std::move(in_use));
  if (!supply) co_return std::unexpected(supply.error());

  const Result<GeneratedPtr> generated = co_await write_generated(node_class, *supply);
  if (!generated && generated.error().kind != ErrorKind::invalid) {
    co_return std::unexpected(generated.error());
  }
  co_return co_await write_status(
      node_class, derive_status(*node_class, *supply, generated, services_.loop.now()));
}

Task<Result<GeneratedPtr>> ClassController::write_generated(ClassPtr node_class, Supply supply) {
  const api::ObjectKey key = node_class->meta.key();
  const GeneratedPtr existing = generated_.find(key);
  if (existing && existing->owner() == nullptr) {
    co_return verdict("NameTaken", fmt::format("EC2NodeClass {} was written by hand, and is left "
                                               "alone; delete it to have one generated",
                                               key.name));
  }
  if (existing && existing->meta.deleting()) {
    co_return verdict("Terminating", "Its earlier EC2NodeClass is still being deleted");
  }
  const Result<json::Object> spec = generate_spec(*node_class, supply, existing.get());
  if (!spec) co_return verdict(spec.error().code, spec.error().message);

  json::Object metadata{{"name", key.name}};
  metadata["ownerReferences"].emplace_array().push_back(
      to_json(api::owned_by(NodeClass::kind, node_class->meta)));
  if (supply.boot) {
    metadata["annotations"].emplace_object()[annotation::user_data_secret] = supply.boot->secret;
  }
  Result<GeneratedPtr> written = existing;
  if (!existing) {
    json::Object object{{"metadata", std::move(metadata)}, {"spec", *spec}};
    written = co_await generated_.create(key, std::move(object));
  } else if (existing->spec != *spec || existing->owner()->uid != node_class->meta.uid) {
    kube::Patch patch = kube::metadata_patch(existing->meta, std::move(metadata));
    patch.body["spec"] = kube::merge_diff(existing->spec, *spec);
    written = co_await generated_.patch(key, std::move(patch));
  }
  if (!failed_with(written, ErrorKind::invalid)) co_return written;
  co_return verdict("EC2NodeClassRefused", shorten(written.error().message, 1000));
}

Task<Result<>> ClassController::write_status(ClassPtr node_class, json::Object status) {
  if (status == node_class->status) co_return {};
  const auto saved = co_await classes_.patch(
      node_class->meta.key(),
      kube::status_patch(node_class->meta, kube::merge_diff(node_class->status, status)));
  if (!saved) co_return std::unexpected(saved.error());
  // The EC2NodeClass has the events for the conditions that are mirrored.
  const api::Condition* const ready = find_condition((*saved)->conditions, api::ready_condition);
  if (ready != nullptr && ready->status == api::Status::no) {
    services_.events.publish(**saved,
                             {.reason = ready->reason, .message = ready->message, .warning = true});
  }
  co_return {};
}

Task<Result<>> ClassController::finalize(ClassPtr node_class) {
  const api::ObjectKey key = node_class->meta.key();
  const GeneratedPtr generated = generated_.find(key);
  if (!generated || generated->owner() == nullptr) {
    co_return co_await set_finalizer(classes_, key, finalizer::node_class, false);
  }
  if (!generated->meta.deleting()) co_return co_await generated_.remove(generated->meta);

  api::ConditionEditor conditions(node_class->meta, node_class->conditions, {},
                                  services_.loop.now());
  conditions.set(api::ready_condition, api::Status::no, "Terminating", describe_users(key.name));
  json::Object status = node_class->status;
  status["conditions"] = to_json(conditions.conditions());
  co_return co_await write_status(node_class, std::move(status));
}

std::string ClassController::describe_users(const std::string& class_name) const {
  const auto refers = [&](const api::NodeClassRef& ref) {
    return aws::is_ec2_class(ref) && ref.name == class_name;
  };
  std::vector<std::string_view> pools;
  std::vector<std::string_view> claims;
  for (const api::PoolPtr& pool : services_.cluster.pools.all()) {
    if (refers(pool->template_spec.node_class)) pools.push_back(pool->meta.name);
  }
  for (const api::ClaimPtr& claim : services_.cluster.claims.all()) {
    if (refers(claim->spec.node_class)) claims.push_back(claim->meta.name);
  }
  if (claims.empty()) return "Its EC2NodeClass is being deleted";
  const std::string fix = pools.empty()
                              ? ""
                              : fmt::format("Delete NodePool {}, or point it at another class. ",
                                            fmt::join(pools, " and "));
  return shorten(
      fmt::format("{}Waiting for these NodeClaims to go: {}", fix, fmt::join(claims, ", ")), 1000);
}

}  // namespace tenon::openshift
