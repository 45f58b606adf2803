#include "sandbox/aws/steering.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "sandbox/aws/events.hpp"
#include "sandbox/aws/images.hpp"

namespace tenon::sandbox {
namespace {

using Reply = Result<json::Value>;

Reply list_faults(Simulator& simulator, Field /*request*/) {
  json::Array all;
  for (const Fault& fault : simulator.faults().all()) all.push_back(to_json(fault));
  return all;
}

Reply add_fault(Simulator& simulator, Field request) {
  simulator.faults().add(read_fault(request));
  return nullptr;
}

Reply clear_faults(Simulator& simulator, Field request) {
  simulator.faults().clear(request["kind"] ? std::optional(read_fault(request).kind)
                                           : std::nullopt);
  return nullptr;
}

Reply list_calls(Simulator& simulator, Field /*request*/) {
  json::Array all;
  for (const CallRecord& call : simulator.calls()) {
    all.push_back(json::Object{{"time", format_time(call.at, 3)},
                               {"action", call.action},
                               {"dryRun", call.dry_run},
                               {"outcome", call.outcome},
                               {"message", call.message}});
  }
  return all;
}

Reply list_instances(Simulator& simulator, Field request) {
  const Account& account = simulator.account();
  std::vector<const Instance*> instances;
  for (const auto& [id, instance] : account.instances) {
    if (instance.state != Instance::State::terminated || request["all"].boolean()) {
      instances.push_back(&instance);
    }
  }
  std::ranges::stable_sort(instances, {}, &Instance::launched_at);
  json::Array all;
  for (const Instance* instance : instances) {
    json::Object item{{"id", instance->id},
                      {"state", instance->state_name()},
                      {"type", instance->type->name},
                      {"zone", instance->zone->name},
                      {"capacityType", instance->capacity_type()},
                      {"price", instance->price},
                      {"node", instance->host_name()},
                      {"problem", instance->boot_problem},
                      {"launchTime", format_time(instance->launched_at, 3)},
                      {"image", instance->spec.image_id},
                      {"subnet", instance->spec.subnet_id},
                      {"tags", api::to_json(account.tags.at(instance->id))}};
    if (request["templates"].boolean() && instance->template_data) {
      item["launchTemplateData"] = *instance->template_data;
    }
    all.push_back(std::move(item));
  }
  return all;
}

Reply send_event(Simulator& simulator, Field request) {
  return cause_event(simulator.account(), request["kind"].view(), request["instance"].view(),
                     request["notice"].duration().value_or(2min))
      .transform([] { return json::Value(); });
}

Reply publish_images(Simulator& simulator, Field request) {
  release_images(simulator.account(), request["deprecate"].boolean());
  return nullptr;
}

Reply rotate_token(Simulator& simulator, Field /*request*/) {
  Account& account = simulator.account();
  const Flavor flavor = account.options.cluster.flavor;
  if (flavor != Flavor::hosted && flavor != Flavor::guest) {
    return fail(ErrorKind::invalid, "only the flavors hosted and openshift have an Ignition token");
  }
  account.ignition.rotate(account.new_uuid());
  return nullptr;
}

Reply reserve(Simulator& simulator, Field request) {
  Account& account = simulator.account();
  Reservation reservation{.instance_type = request["instanceType"].string(),
                          .zone = find_zone(request["zone"].view()),
                          .total = request["count"].integer(1)};
  const Hardware* type = account.options.catalog->find(reservation.instance_type);
  if (type == nullptr || reservation.zone == nullptr || !type->offered_in(*reservation.zone)) {
    return fail(ErrorKind::invalid, "the instance type {:?} is not offered in {:?}",
                reservation.instance_type, request["zone"].view());
  }
  if (reservation.total < 1) return fail(ErrorKind::invalid, "the count must be at least 1");
  const std::string_view kind = request["kind"].view();
  if (kind == "capacity-block") reservation.kind = Reservation::Kind::capacity_block;
  if (kind == "interruptible") reservation.kind = Reservation::Kind::interruptible;
  if (const auto lifetime = request["endsIn"].duration(); lifetime > 0s) {
    reservation.ends_at = later(account.loop.now(), *lifetime);
  } else if (kind == "capacity-block") {
    reservation.ends_at = account.loop.now() + 24h;
  }
  return json::Value(
      account.add_reservation(std::move(reservation), api::read_labels(request["tags"])).id);
}

struct Command {
  std::string_view name;
  Reply (*run)(Simulator&, Field);
};

constexpr Command commands[] = {
    {"calls", list_calls},
    {"clear", clear_faults},
    {"event", send_event},
    {"fault", add_fault},
    {"faults", list_faults},
    {"instances", list_instances},
    {"publish-images", publish_images},
    {"reserve", reserve},
    {"rotate-token", rotate_token},
};

}  // namespace

HttpResponse steer(Simulator& simulator, const HttpRequest& request) {
  const std::string_view name = std::string_view(request.url).substr(steering_path.size());
  const auto* const command = std::ranges::find(commands, name, &Command::name);
  if (command == std::end(commands) || request.method != "POST") {
    return {.status = 404, .body = "no such command"};
  }
  const Reply reply = read_json(request.body, [&](Field root) {
                        return command->run(simulator, root);
                      }).and_then([](Reply inner) { return inner; });
  if (!reply) return {.status = 400, .body = reply.error().message};
  return {.headers = {{"Content-Type", "application/json"}}, .body = json::text(*reply)};
}

}  // namespace tenon::sandbox
