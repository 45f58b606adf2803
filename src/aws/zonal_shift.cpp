#include "aws/zonal_shift.hpp"

#include <ranges>

#include "aws/keys.hpp"
#include "base/text.hpp"

namespace tenon::aws {
namespace {

// AWS's own shifts have no end until it lifts them.
constexpr Duration open_ended = 10min;

std::map<std::string, Time> read_shifts(Field resource, Time now) {
  std::map<std::string, Time> shifts;
  for (const char* const list : {"zonalShifts", "autoshifts"}) {
    for (const Field& shift : resource[list].items()) {
      if (shift["appliedStatus"].view() != "APPLIED") continue;
      const Field expiry = shift["expiryTime"];
      const Time end = !expiry ? now + open_ended
                       : expiry.type() == Field::Type::string
                           ? expiry.time().value_or(now)
                           : Time(std::chrono::seconds(static_cast<std::int64_t>(expiry.number())));
      Time& latest = shifts[shift["awayFrom"].string()];
      latest = std::max(latest, end);
    }
  }
  return shifts;
}

}  // namespace

void ZonalShift::start() {
  if (!context_.settings.zonal_shift) return;
  scope_.spawn(repeat(context_.loop, "zonalshift", 30s, [this] { return refresh(); }));
}

Task<Result<>> ZonalShift::refresh() {
  const Result<std::string> arn = co_await cluster_.arn();
  if (!arn) co_return std::unexpected(arn.error());
  const auto shifts =
      read_reply(co_await context_.aws.get(Service::zonal_shift, "GetManagedResource",
                                           "/managedresources/" + url_encode(*arn)),
                 [this](Field resource) { return read_shifts(resource, context_.loop.now()); });
  if (!shifts) co_return std::unexpected(shifts.error());
  shifts_ = *shifts;
  apply();
  co_return {};
}

// A shift ends on time even if AWS cannot be asked.
void ZonalShift::apply() {
  const Time now = context_.loop.now();
  std::erase_if(shifts_, [now](const auto& shift) { return shift.second <= now; });
  std::set<std::string, std::less<>> zones;
  for (const ClassPtr& node_class : context_.classes.all()) {
    for (const Subnet& subnet : node_class->status.subnets) {
      if (shifts_.contains(subnet.zone_id)) zones.insert(subnet.zone);
    }
  }
  for (const api::PoolPtr& pool : context_.cluster.pools.all()) {
    const ClassPtr node_class = context_.classes.named(pool->template_spec.node_class.name);
    if (!node_class || !is_ec2_class(pool->template_spec.node_class)) continue;
    const api::Requirements allowed(pool->template_spec.requirements);
    for (const Subnet& subnet : node_class->status.subnets) {
      const bool shifted = zones.contains(subnet.zone);
      if (shifted == stock_.shifted(subnet.zone) || !allowed.allows(label::zone, subnet.zone))
        continue;
      context_.events.publish(
          *pool, {.reason = shifted ? "ZonalShiftActive" : "ZonalShiftCleared",
                  .message = fmt::format("Instances are {} launched and terminated in {}",
                                         shifted ? "no longer" : "again", subnet.zone),
                  .warning = shifted});
    }
  }
  stock_.set_shifted_zones(std::move(zones));
  if (shifts_.empty()) return;
  next_end_ =
      context_.loop.after(std::ranges::min(std::views::values(shifts_)) - now, [this] { apply(); });
}

}  // namespace tenon::aws
