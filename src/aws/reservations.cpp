#include "aws/reservations.hpp"

#include "aws/keys.hpp"

namespace tenon::aws {
namespace {

kube::Patch on_demand_labels() {
  json::Object labels;
  labels[label::capacity_type] = name_of(api::CapacityType::on_demand);
  for (const auto key :
       {label::reservation_id, label::reservation_type, label::reservation_interruptible}) {
    labels[key] = nullptr;
  }
  return metadata_update("labels", std::move(labels));
}

Task<Result<>> review(Context& context, Instances& instances, api::ClaimPtr claim) {
  const ClassPtr node_class = context.classes.named(claim->spec.node_class.name);
  const std::string_view id = api::value_of(claim->meta.labels, label::reservation_id);
  const Reservation* const reservation = node_class ? node_class->status.reservation(id) : nullptr;
  if (reservation != nullptr && reservation->expiring) {
    co_return co_await drain(context, claim, "capacity_block_expiring");
  }
  const Result<Instance> instance = co_await instances.read(claim->provider_id);
  if (!instance) co_return std::unexpected(instance.error());
  if (instance->state != Instance::State::live ||
      instance->capacity_type != api::CapacityType::on_demand) {
    co_return {};
  }
  // The node first: the claim's label is what brings us back here after a failure.
  Result<> written;
  if (const control::NodePtr node = context.cluster.node_of(*claim); node && node->registered()) {
    written =
        without_value(co_await context.cluster.nodes.patch(node->meta.key(), on_demand_labels()));
  }
  if (written) {
    written =
        without_value(co_await context.cluster.claims.patch(claim->meta.key(), on_demand_labels()));
  }
  co_return failed_with(written, ErrorKind::not_found) ? Result<>() : written;
}

}  // namespace

Task<Result<>> review_reserved_claims(Context& context, Instances& instances) {
  std::vector<Task<Result<>>> reviews;
  for (const api::ClaimPtr& claim : context.own_claims()) {
    if (!claim->meta.deleting() && !claim->provider_id.empty() &&
        api::value_of(claim->meta.labels, label::capacity_type) == "reserved") {
      reviews.push_back(review(context, instances, claim));
    }
  }
  co_return all_succeeded(co_await all_of(context.loop, std::move(reviews)));
}

}  // namespace tenon::aws
