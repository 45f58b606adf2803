#include "sandbox/aws/events.hpp"

#include <algorithm>

namespace tenon::sandbox {
namespace {

Result<> spot_warning(Account& account, Instance& instance, Duration notice) {
  if (!instance.spot) return fail(ErrorKind::invalid, "{} is not a Spot instance", instance.id);
  account.publish("aws.ec2", "EC2 Spot Instance Interruption Warning", instance,
                  {{"instance-id", instance.id}, {"instance-action", "terminate"}});
  account.terminate(instance, notice);
  return {};
}

Result<> rebalance(Account& account, Instance& instance, Duration /*notice*/) {
  account.publish("aws.ec2", "EC2 Instance Rebalance Recommendation", instance,
                  {{"instance-id", instance.id}});
  return {};
}

Result<> reservation_warning(Account& account, Instance& instance, Duration notice) {
  Reservation* reservation = find_in(account.reservations, instance.reservation_id);
  if (reservation == nullptr) {
    return fail(ErrorKind::invalid, "{} is not in a capacity reservation", instance.id);
  }
  account.publish("aws.ec2", "EC2 Capacity Reservation Instance Interruption Warning", instance,
                  {{"instance-id", instance.id}, {"instance-action", "terminate"}});
  // The owner has taken this slot back.
  --reservation->total;
  --reservation->used;
  instance.reservation_id.clear();
  account.terminate(instance, notice);
  return {};
}

Result<> retirement(Account& account, Instance& instance, Duration /*notice*/) {
  instance.retires_at = account.loop.now() + std::chrono::days{14};
  const json::Object entity{{"entityValue", instance.id}};
  account.publish("aws.health", "AWS Health Event", instance,
                  {{"service", "EC2"},
                   {"eventTypeCode", "AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED"},
                   {"eventTypeCategory", "scheduledChange"},
                   {"affectedEntities", json::Array{entity}}});
  return {};
}

template <auto since>
Result<> impair(Account& account, Instance& instance, Duration notice) {
  instance.*since = account.loop.now() - notice;
  return {};
}

Result<> stop(Account& account, Instance& instance, Duration /*notice*/) {
  account.stop(instance);
  return {};
}

Result<> terminate(Account& account, Instance& instance, Duration /*notice*/) {
  account.terminate(instance);
  return {};
}

constexpr EventKind kinds[] = {
    {"spot-warning", "Warns of a Spot interruption, and terminates after --notice", spot_warning},
    {"rebalance", "Recommends rebalancing", rebalance},
    {"reservation-warning", "Takes back a reserved slot, and terminates after --notice",
     reservation_warning},
    {"health", "Schedules retirement, as a health event and in the instance's status", retirement},
    {"impaired", "The instance status check has been failing for --notice",
     impair<&Instance::impaired_since>},
    {"system-impaired", "The system status check has been failing for --notice",
     impair<&Instance::system_impaired_since>},
    {"stop", "Stops the instance", stop},
    {"terminate", "Terminates the instance", terminate},
};

}  // namespace

std::span<const EventKind> event_kinds() { return kinds; }

Result<> cause_event(Account& account, std::string_view kind, std::string_view instance,
                     Duration notice) {
  const auto* const found = std::ranges::find(kinds, kind, &EventKind::name);
  if (found == std::end(kinds))
    return fail(ErrorKind::invalid, "{:?} is not a kind of event", kind);
  for (auto& [id, each] : account.instances) {
    if (each.state != Instance::State::terminated &&
        (id == instance || each.host_name() == instance)) {
      return found->happen(account, each, notice);
    }
  }
  return fail(ErrorKind::not_found,
              "no instance or node is called {:?}; `tenon-sandbox instances` lists them", instance);
}

}  // namespace tenon::sandbox
