#include "cli/live/view.hpp"

#include "api/keys.hpp"

namespace tenon::cli {

NodeFacts NodeFacts::of(const engine::NewNode& node, const api::NodePool& pool) {
  const api::Market& market = *node.offering->market;
  return {.pool = pool.meta.name,
          .instance_type = node.type->name,
          .zone = market.zone,
          .capacity_type = std::string(name_of(market.capacity_type)),
          .price_micros = node.offering->price_micros,
          .estimated = node.offering->estimated,
          .allocatable = node.type->allocatable,
          .requested = node.requests};
}

std::string NodeFacts::offering() const {
  return fmt::format("{}{}{}{}{}", instance_type.empty() ? "an unknown type" : instance_type,
                     capacity_type.empty() ? "" : " ", capacity_type, zone.empty() ? "" : " in ",
                     zone);
}

json::Object NodeFacts::to_json() const {
  json::Object object;
  if (!name.empty()) object["name"] = name;
  if (!claim.empty()) object["nodeClaim"] = claim;
  object["nodePool"] = pool;
  object["instanceType"] = instance_type;
  object["zone"] = zone;
  object["capacityType"] = capacity_type;
  object["price"] = price_micros ? json::Value(api::dollars(*price_micros)) : json::Value();
  object["estimated"] = estimated;
  object["requests"] = api::to_json(requested);
  object["allocatable"] = api::to_json(allocatable);
  return object;
}

View::View(Loop& loop, HttpClient& http, kube::Config config, kube::RateLimit limit,
           Assumptions assumed)
    : settings_(std::move(assumed.control)),
      read_only_(http, [] { return true; }),
      client_(loop, read_only_, std::move(config), limit),
      events_(client_),
      cluster_(client_, control::Cluster::SpentTypes::keep),
      cloud_(client_, cluster_, std::move(assumed.catalog)),
      context_{{loop, random_, metrics_, client_, events_, cluster_}, cloud_, settings_} {
  // The caches would log what the commands say in their own words.
  std::ignore = log::configure(log::Level::error, {}, {});
}

Task<Result<>> View::load() {
  cluster_.start(settings_.gates);
  cloud_.start();
  while (true) {
    const std::optional<Error> problem =
        preview_ ? preview_->problem()
                 : cluster_.problem().or_else([this] { return cloud_.problem(); });
    if (problem && problem->kind != ErrorKind::not_ready) co_return std::unexpected(*problem);
    if (problem) {
      co_await sleep(context_.loop, 10ms);
    } else if (preview_) {
      co_return Result<>();
    } else {
      preview_.emplace(context_);
    }
  }
}

NodeFacts View::facts_of(const control::Machine& machine) const {
  const auto labels = machine.labels();
  const auto label = [&](std::string_view key) { return std::string(api::value_of(*labels, key)); };
  NodeFacts facts{.name = machine.node ? machine.node->meta.name : machine.name(),
                  .claim = machine.claim ? machine.name() : "",
                  .pool = std::string(machine.pool_name()),
                  .instance_type = label(api::label::instance_type),
                  .zone = label(api::label::zone),
                  .capacity_type = label(api::label::capacity_type),
                  .allocatable = machine.allocatable()};
  if (const auto catalog =
          machine.claim ? context_.catalog_of(*machine.claim).value_or(nullptr) : nullptr) {
    if (const api::Offering* const offering = offering_of(*catalog, *labels)) {
      facts.price_micros = offering->price_micros;
      facts.estimated = offering->estimated;
    }
  }
  if (!machine.node) return facts;
  for (api::PodPtr& pod : cluster_.pods_on(facts.name)) {
    if (pod->terminal()) continue;
    facts.requested += pod->shape->requests;
    facts.pods.push_back(std::move(pod));
  }
  return facts;
}

}  // namespace tenon::cli
