#include "cli/explain/offers.hpp"

#include <set>

#include "cli/live/words.hpp"
#include "engine/model/pool_offers.hpp"

namespace tenon::cli {

std::string Choice::name() const {
  return fmt::format("{} {}", type->name, name_of(offering->market->capacity_type));
}

std::string Choice::price() const { return hourly(offering->price_micros, offering->estimated); }

const api::Expression* Choice::broken(const std::vector<api::Expression>& rules) const {
  for (const api::Expression& rule : rules) {
    const auto value = api::lookup(offering->market->labels, rule.key).or_else([&] {
      return api::lookup(*type->labels, rule.key);
    });
    if (value && !rule.allows(value)) return &rule;
  }
  return nullptr;
}

std::vector<Choice> choices_under(api::NodePool pool, std::vector<api::Expression> requirements,
                                  std::shared_ptr<const api::Catalog> catalog) {
  pool.template_spec.requirements = std::move(requirements);
  const engine::PoolOffers compiled(
      {std::make_shared<const api::NodePool>(std::move(pool)), std::move(catalog)});
  std::vector<Choice> choices;
  engine::for_each_bit(compiled.available, [&](engine::OfferId id) {
    choices.push_back({&compiled.type_of(id), compiled.offers[id].offering});
  });
  return choices;
}

std::size_t count_types(const std::vector<Choice>& choices) {
  std::set<const api::InstanceType*> types;
  for (const Choice& each : choices) types.insert(each.type);
  return types.size();
}

}  // namespace tenon::cli
