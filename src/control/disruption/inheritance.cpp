#include "control/disruption/inheritance.hpp"

#include <algorithm>

#include "control/disruption/eligibility.hpp"
#include "control/disruption/marks.hpp"

namespace tenon::control {
namespace {

constexpr Duration longest_wait_for_spares = 10min;

}  // namespace

Inheritance::Inheritance(const Context& context, Fleet& fleet)
    : context_(context), began_(context.loop.steady()) {
  const std::vector<Machine> machines = fleet.machines();
  if (std::ranges::none_of(machines, Eligibility::applies_to)) return;
  calm_period_ = context.settings.calm_period;
  if (calm_period_ > 0s) {
    log::info("leaving the existing nodes alone at first",
              {{"for", format_duration(calm_period_)}});
  }

  const auto was_going = [](const Machine& each) {
    return Eligibility::applies_to(each) && is_marked(each);
  };
  if (std::ranges::none_of(machines, was_going)) return;
  for (const Machine& machine : machines) {
    if (!machine.claim || machine.deleting() || was_going(machine)) continue;
    if (!machine.initialized() ||
        std::ranges::none_of(context.cluster.pods_on(machine.node->meta.name),
                             &api::Pod::reschedulable)) {
      spares_.insert(machine.name());
    }
  }
}

bool Inheritance::is_settling() const {
  const Duration age = context_.loop.steady() - began_;
  const auto is_on_its_way = [&](const std::string& name) {
    const api::ClaimPtr claim = context_.cluster.claims.named(name);
    return claim && !claim->meta.deleting() && !claim->is(api::condition::initialized);
  };
  return age < calm_period_ ||
         (age < longest_wait_for_spares && std::ranges::any_of(spares_, is_on_its_way));
}

}  // namespace tenon::control
