#include "cli/explain/purchase.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "api/keys.hpp"
#include "cli/explain/offers.hpp"
#include "cli/live/words.hpp"
#include "cli/terminal.hpp"

namespace tenon::cli {
namespace {

std::string describe_requests(const api::Resources& requests) {
  std::vector<std::string> parts;
  for (const auto& [name, amount] : requests) {
    if (amount > 0) parts.push_back(fmt::format("{}={}", name, rough_amount(name, amount)));
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string why_not_the_cheapest(const api::Offering& bought, const Choice& cheapest) {
  const api::CapacityType type = bought.market->capacity_type;
  const std::string_view why =
      type == api::CapacityType::spot
          ? "for Spot, EC2 weighs its own prices against how likely it is to take the instance back"
      : cheapest.offering->market->capacity_type == api::CapacityType::spot
          ? "EC2 is asked for Spot first, so it had none to give"
          : "EC2 is asked for the cheapest first, so it had none, or the prices were others";
  return fmt::format("The cheapest is {} at {}; {}.", cheapest.name(), cheapest.price(), why);
}

}  // namespace

void explain_purchase(View& view, const api::NodeClaim& claim, Explanation& answer) {
  const auto catalog = view.context().catalog_of(claim).value_or(nullptr);
  const api::Offering* const bought = catalog ? offering_of(*catalog, claim.meta.labels) : nullptr;
  if (bought == nullptr) return;
  const api::Resources& requests = claim.spec.requests;
  const api::NodePool bare{.meta = {.name = std::string(claim.pool_name())},
                           .template_spec = claim.spec};
  const auto holding = [&](std::vector<api::Expression> rules) {
    std::vector<Choice> choices = choices_under(bare, std::move(rules), catalog);
    std::erase_if(choices,
                  [&](const Choice& each) { return !requests.fits_in(each.type->allocatable); });
    return choices;
  };
  const auto is_cheaper = [bought](const std::vector<Choice>& choices) {
    return !choices.empty() && choices.front().offering->price_micros < bought->price_micros;
  };

  std::vector<std::string>& lines = answer.add_section("Why this type").lines;
  const std::string age = rough_duration(view.now() - claim.meta.created_at);
  lines.push_back(requests.empty()
                      ? fmt::format("It was bought {} ago, for no pod in particular.", age)
                      : fmt::format("It was bought {} ago for {}, DaemonSets included.", age,
                                    describe_requests(requests)));
  const std::vector<Choice> allowed = holding(claim.spec.requirements);
  const std::size_t types = count_types(allowed);
  json::Object details{{"boughtAt", format_time(claim.meta.created_at)},
                       {"requests", api::to_json(requests)},
                       {"allowedTypes", types},
                       {"cheapest", !is_cheaper(allowed)}};
  if (bought->market->capacity_type == api::CapacityType::reserved) {
    lines.push_back(
        fmt::format("Capacity reservation {} had a free slot, which is paid for anyway.",
                    bought->market->reservation_id));
  } else if (is_cheaper(allowed)) {
    lines.push_back(fmt::format("Its claim allowed {}. {}", count_of(types, "type"),
                                why_not_the_cheapest(*bought, allowed.front())));
  } else if (types > 0) {
    lines.push_back(types == 1 ? "It was the only type that its claim allowed."
                               : fmt::format("It is the cheapest of the {} types that its claim "
                                             "allowed.",
                                             types));
  }

  // Like for like: another architecture or capacity type is a decision of its own.
  std::vector<api::Expression> alike;
  for (const std::string_view key : {api::label::arch, api::label::capacity_type}) {
    alike.push_back({std::string(key),
                     api::Operator::in,
                     {std::string(api::value_of(claim.meta.labels, key))}});
  }
  const api::PoolPtr pool = view.context().pool_of(claim);
  if (const std::vector<Choice> any = holding(alike); pool && is_cheaper(any)) {
    const Choice& cheapest = any.front();
    const api::Expression* const rule = cheapest.broken(pool->template_spec.requirements);
    if (rule != nullptr || cheapest.broken(claim.spec.requirements) != nullptr) {
      lines.push_back(fmt::format(
          "{} would hold the same for {}, but {}.", cheapest.name(), cheapest.price(),
          rule != nullptr
              ? fmt::format("NodePool {} requires {}", pool->meta.name, api::describe(*rule))
              : "its claim left that out, for the pods' own rules, a limit or lack of stock"));
      details["cheaperType"] = cheapest.type->name;
    }
  }
  answer.details["purchase"] = std::move(details);
}

}  // namespace tenon::cli
