#include "aws/takeover/adopter.hpp"

#include <algorithm>

#include "aws/keys.hpp"
#include "aws/launch_plan.hpp"
#include "runtime/log.hpp"

namespace tenon::aws {
namespace {

// A call that was under way must end, and its instance must show. One that is later still has no
// claim, and is collected.
constexpr Duration time_to_show = 10s;
constexpr Duration between_lists = 2s;
constexpr Duration clock_skew = 30s;

}  // namespace

void Adopter::start() {
  began_ = context_.loop.steady();
  for (const api::ClaimPtr& claim : context_.own_claims()) {
    // Karpenter adds the finalizer before it launches, and Tenon records an attempt.
    if (claim->provider_id.empty() && claim->meta.has_finalizer(api::termination_finalizer) &&
        !claim->meta.annotations.contains(annotation::launch_attempt)) {
      in_doubt_.insert(claim->meta.uid);
    }
  }
}

Task<> Adopter::list() {
  listed_at_ = context_.loop.steady();
  listed_ = co_await instances_.list();
  if (!listed_) co_return;
  std::erase_if(*listed_, [](const Instance& each) {
    return each.state != Instance::State::live || each.tags.contains(tag::launch_token) ||
           each.tags.contains(tag::node_claim);
  });
}

bool Adopter::suits(const Instance& instance, const api::NodeClaim& claim,
                    const api::Catalog& catalog) const {
  // Karpenter may have got as far as the labels.
  const auto agrees = [&](std::string_view key, std::string_view actual) {
    return api::lookup(claim.meta.labels, key).value_or(actual) == actual;
  };
  const api::InstanceType* const type = catalog.find(instance.type);
  const auto is_allowed = [&](const api::Offering& offering) {
    const api::Market& market = *offering.market;
    return market.zone == instance.zone && market.capacity_type == instance.capacity_type &&
           satisfies(claim, *type, market);
  };
  return !given_.contains(instance.id) &&
         context_.cluster.claims_of(instance.provider_id()).empty() &&
         api::value_of(instance.tags, tag::node_pool) == claim.pool_name() &&
         api::value_of(instance.tags, tag::node_class) == claim.spec.node_class.name &&
         instance.launched_at + clock_skew >= claim.meta.created_at &&
         agrees(label::instance_type, instance.type) && agrees(label::zone, instance.zone) &&
         type != nullptr && std::ranges::any_of(type->offerings, is_allowed);
}

Task<Result<std::optional<Instance>>> Adopter::find(api::ClaimPtr claim) {
  while (may_have_instance(*claim)) {
    if (listing_.size() == 0) listing_.spawn(list());
    co_await listing_.join();
    if (!listed_) co_return std::unexpected(listed_.error());
    const ClassPtr node_class = context_.classes.named(claim->spec.node_class.name);
    // An instance of a claim that cannot be read would look free.
    if (!node_class || !context_.cluster.claims.unreadable().empty()) break;
    const Result<CatalogPtr> catalog = catalogs_.of(node_class);
    if (!catalog) co_return std::unexpected(catalog.error());

    const auto found = std::ranges::find_if(
        *listed_, [&](const Instance& each) { return suits(each, *claim, **catalog); });
    if (found != listed_->end() && in_doubt_.erase(claim->meta.uid) > 0) {
      given_.insert(found->id);
      log::info(
          "adopted an instance whose launch was not recorded",
          {{"NodeClaim", log::named(claim->meta.name)}, {"provider-id", found->provider_id()}});
      co_return *found;
    }
    if (listed_at_ >= began_ + time_to_show) break;
    co_await sleep(context_.loop, between_lists);
  }
  in_doubt_.erase(claim->meta.uid);
  co_return std::nullopt;
}

}  // namespace tenon::aws
