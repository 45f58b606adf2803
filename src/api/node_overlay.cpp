#include "api/node_overlay.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"

namespace tenon::api {
namespace {

// Far above any real price, and low enough that the prices of a whole fleet can be added up.
constexpr double highest_price_micros = 1e12;

std::optional<double> parse_unsigned(std::string_view text) {
  if (text.find_first_not_of("0123456789.") != std::string_view::npos) return std::nullopt;
  return parse_number(text);
}

std::optional<PriceRule> parse_adjustment(std::string_view text) {
  if (!text.starts_with('+') && !text.starts_with('-')) return std::nullopt;
  const double sign = text.front() == '-' ? -1 : 1;
  const bool percent = text.ends_with('%');
  const auto amount = parse_unsigned(text.substr(1, text.size() - (percent ? 2 : 1)));
  if (!amount) return std::nullopt;
  if (!percent) return PriceRule{.dollars = sign * *amount};
  const double factor = 1 + sign * *amount / 100;
  return factor < 0 ? std::nullopt : std::optional(PriceRule{.factor = factor});
}

void read_price_rule(Field spec, NodeOverlay& overlay) {
  const Field price = spec["price"];
  const Field adjustment = spec["priceAdjustment"];
  if (price && adjustment) {
    overlay.problems.emplace_back("spec: set price or priceAdjustment, not both");
  } else if (price) {
    overlay.price = parse_unsigned(price.scalar()).transform([](double amount) {
      return PriceRule{.factor = 0, .dollars = amount, .replaces = true};
    });
    if (!overlay.price) overlay.problems.emplace_back("spec.price: write an amount such as 0.25");
  } else if (adjustment) {
    overlay.price = parse_adjustment(adjustment.scalar());
    if (overlay.price) return;
    overlay.problems.emplace_back(
        "spec.priceAdjustment: write a signed amount or percentage, such as +0.1 or -20%, and no "
        "less than -100%");
  }
}

}  // namespace

PriceMicros PriceRule::applied_to(PriceMicros price) const {
  const double changed = static_cast<double>(price) * factor + dollars * 1e6;
  return std::llround(std::clamp(changed, 0.0, highest_price_micros));
}

NodeOverlay read_node_overlay(Field object) {
  const Field spec = object["spec"].required();
  NodeOverlay overlay{.meta = read_metadata(object),
                      .capacity = read_resources(spec["capacity"]),
                      .weight = spec["weight"].integer(),
                      .conditions = read_conditions(object["status"]["conditions"])};
  for (const Field& item : spec["requirements"].items()) {
    const Expression expression = read_node_expression(item);
    if (const auto problem = requirement_problem(expression)) {
      overlay.problems.push_back(fmt::format("{}: {}", format_path(item.path()), *problem));
    } else {
      overlay.requirements.add(expression);
    }
  }
  read_price_rule(spec, overlay);
  for (const auto& [name, amount] : overlay.capacity) {
    const bool built_in = name == resource::cpu || name == resource::memory ||
                          name == resource::storage || name == resource::pods;
    if (!built_in && amount >= 0) continue;
    overlay.problems.push_back(fmt::format("spec.capacity: {} {}", name,
                                           built_in ? "cannot be overlaid" : "must be 0 or more"));
  }
  return overlay;
}

}  // namespace tenon::api
