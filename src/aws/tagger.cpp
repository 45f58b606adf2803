#include "aws/tagger.hpp"

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

bool wants_tags(const api::ClaimPtr& claim) {
  return claim && is_ec2_class(claim->spec.node_class) && !claim->meta.deleting() &&
         !claim->node_name.empty() &&
         !(claim->meta.annotations.contains(annotation::tagged) &&
           claim->meta.annotations.contains(annotation::cluster_name_tagged));
}

}  // namespace

Tagger::Tagger(Context& context, Instances& instances, const Stock& stock)
    : context_(context),
      instances_(instances),
      stock_(stock),
      // Nothing waits for these tags, and the whole account shares CreateTags' limit.
      pace_(context.loop, 1, 1),
      queue_(context.loop,
             {.name = "nodeclaim.tagging",
              .kind = api::NodeClaim::kind.name,
              .concurrency = 1,
              .backoff{.first = 5s, .longest = 1h},
              .metrics = &context.metrics},
             [this](api::ObjectKey key) { return reconcile(std::move(key)); }) {
  context.cluster.claims.on_change([this](const api::ClaimPtr& before, const api::ClaimPtr& after) {
    if (wants_tags(after) && !wants_tags(before)) queue_.add(after->meta.key());
  });
}

Task<Result<kube::Next>> Tagger::reconcile(api::ObjectKey key) {
  const api::ClaimPtr claim = context_.cluster.claims.find(key);
  if (!wants_tags(claim)) co_return kube::Next::done();
  co_await pace_.acquire();
  const Result<Instance> instance = co_await instances_.read(claim->provider_id);
  if (!instance) co_return std::unexpected(instance.error());
  if (instance->state == Instance::State::unlisted || stock_.shifted(instance->zone)) {
    co_return kube::Next::after(30s);
  }
  if (instance->state != Instance::State::live || !instances_.is_ours(*instance)) {
    co_return kube::Next::done();
  }

  // The standard policy allows only these after launch. A Name may be what allows termination.
  api::Labels missing;
  for (const auto& [name, value] :
       {std::pair(tag::name, claim->node_name), std::pair(tag::node_claim, claim->meta.name),
        std::pair(tag::cluster_name, context_.settings.cluster_name)}) {
    if (!instance->tags.contains(name)) api::put(missing, name, value);
  }
  if (!missing.empty()) {
    const Result<XmlReply> tagged = co_await context_.aws.ec2(
        Query("CreateTags").add("ResourceId.1", instance->id).add_tags("Tag", missing));
    if (!tagged) co_return std::unexpected(tagged.error());
  }
  json::Object values;
  values[annotation::tagged] = "true";
  values[annotation::cluster_name_tagged] = "true";
  const auto written = co_await context_.cluster.claims.patch(
      key, metadata_update("annotations", std::move(values)));
  co_return without_value(written).transform(kube::Next::done);
}

}  // namespace tenon::aws
