#include "api/budgets.hpp"

#include <algorithm>

#include "api/cron.hpp"
#include "base/text.hpp"

namespace tenon::api {
namespace {

Result<bool> is_active(const Budget& budget, Time now) {
  if (budget.schedule.empty() && budget.duration.empty()) return true;
  const auto cron = Cron::parse(budget.schedule);
  if (!cron) return std::unexpected(cron.error());
  const auto duration = parse_duration(budget.duration);
  if (!duration || *duration < 0s) {
    return fail(ErrorKind::invalid, "duration {:?} is not one such as 8h or 1h30m",
                budget.duration);
  }
  // Whatever can fire at all does so within nine years, 29 February included.
  return cron->fires_within(now - std::min<Duration>(*duration, 9 * 366 * 24h), now);
}

Result<std::int64_t> size_of(const Budget& budget, std::int64_t node_count) {
  std::string_view text = budget.nodes;
  const bool percentage = text.ends_with('%');
  if (percentage) text.remove_suffix(1);
  const auto number = parse_integer(text);
  if (!number || *number < 0 || (percentage && *number > 100)) {
    return fail(ErrorKind::invalid, "nodes {:?} is not a whole number or a percentage",
                budget.nodes);
  }
  return percentage ? (node_count * *number + 99) / 100 : *number;
}

}  // namespace

Result<std::int64_t> allowed_disruptions(const NodePool& pool, DisruptionReason reason,
                                         std::int64_t node_count, Time now) {
  std::int64_t allowed = no_budget_limit;
  for (std::size_t i = 0; i < pool.budgets.size(); ++i) {
    const Budget& budget = pool.budgets[i];
    const auto active = is_active(budget, now);
    const auto size = size_of(budget, node_count);
    if (!active || !size) {
      return fail(fmt::format("spec.disruption.budgets[{}]", i),
                  active ? size.error() : active.error());
    }
    if (*active && (!budget.reasons || std::ranges::contains(*budget.reasons, reason))) {
      allowed = std::min(allowed, *size);
    }
  }
  return allowed;
}

}  // namespace tenon::api
