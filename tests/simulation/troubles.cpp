#include "tests/simulation/troubles.hpp"

#include <array>

#include "sandbox/aws/events.hpp"
#include "tests/simulation/machines.hpp"

namespace tenon::simulation {

Troubles::Troubles(Stage& stage, Referee& referee, std::list<Replica>& replicas)
    : stage_(stage), referee_(referee), replicas_(replicas) {
  for (int kind = 0; kind < std::to_underlying(Kind::count); ++kind) {
    if (stage.percent(35)) kinds_.push_back(static_cast<Kind>(kind));
  }
  // AWS has many ways of failing.
  if (stage.percent(50)) kinds_.insert(kinds_.end(), 2, Kind::aws_fault);
}

void Troubles::strike() {
  if (kinds_.empty()) return;
  const Kind kind = stage_.one_of(kinds_);
  if (kind == Kind::aws_fault) {
    fail_aws();
  } else if (kind == Kind::interruption) {
    interrupt();
  } else {
    for (Replica& replica : replicas_) {
      if (stage_.percent(70)) spoil(replica, kind);
    }
  }
}

void Troubles::spoil(Replica& replica, Kind kind) {
  Weather& weather = replica.link.weather;
  const auto set_for = [&](std::string_view what, auto& setting, auto value, Duration longest) {
    using Setting = std::remove_reference_t<decltype(setting)>;
    if (setting == value) return;
    stage_.tell(fmt::format("{} has {}", replica.name, what));
    until_later(longest,
                [&setting, was = std::exchange(setting, Setting(value))] { setting = was; });
  };
  switch (kind) {
    case Kind::crash:
      return replica.kill();
    case Kind::crash_at_writes:
      return set_for("crashes at writes", weather.crashes, 5, 3min);
    case Kind::restart:
      return replica.terminate();
    case Kind::pause:
      stage_.tell(replica.name + " is paused");
      return replica.loop.pause(stage_.up_to(1min));
    case Kind::cut_off:
      return set_for("no API server", weather.cut_off, true, 2min);
    case Kind::lost_requests:
      return set_for("lost requests", weather.lost_requests, 15, 3min);
    case Kind::lost_replies:
      return set_for("lost replies", weather.lost_replies, 20, 3min);
    case Kind::refusals:
      return set_for("conflicts and errors", weather.refusals, 20, 3min);
    case Kind::slowness:
      set_for("a slow engine", replica.loop.slowest_work, 3s, 3min);
      return set_for("a slow network", weather.slowest_request, 1500ms, 3min);
    case Kind::stale_watches:
      return set_for("stale watches", weather.watch_lag, 45s, 4min);
    case Kind::broken_watches:
      stage_.tell("watches break, and etcd is compacted");
      stage_.api.compact();
      return replica.link.break_watches();
    default:
      replica.loop.clock_error = stage_.up_to(20min) - 10min;
      stage_.tell(fmt::format("the clock of {} is off by {} s", replica.name,
                              replica.loop.clock_error / 1s));
  }
}

void Troubles::fail_aws() {
  using sandbox::Fault;
  constexpr std::array actions{"CreateFleet", "CreateFleet", "DescribeInstances",
                               "TerminateInstances", "*"};
  constexpr std::array zones{"us-east-1a", "us-east-1b", "*"};
  const std::string action = stage_.one_of(actions);
  const std::vector<Fault> faults{
      {.kind = Fault::Kind::sold_out, .zone = stage_.one_of(zones)},
      {.kind = Fault::Kind::sold_out, .capacity_type = "spot"},
      {.kind = Fault::Kind::never_join, .times = 1 + stage_.below(3)},
      {.kind = Fault::Kind::lag, .delay = stage_.up_to(90s)},
      {.kind = Fault::Kind::throttle, .action = action},
      {.kind = Fault::Kind::fail, .action = action, .code = "InternalError"},
      {.kind = Fault::Kind::refuse_credentials},
      {.kind = Fault::Kind::outage, .action = action},
      {.kind = Fault::Kind::hold, .action = action, .delay = 1s + stage_.up_to(1min)},
      {.kind = Fault::Kind::drop, .action = action, .times = 1 + stage_.below(5)}};
  const Fault fault = stage_.one_of(faults);
  stage_.tell("AWS fails: " + json::text(to_json(fault)));
  stage_.aws.faults().add(fault);
  until_later(6min, [this, kind = fault.kind] { stage_.aws.faults().clear(kind); });
}

void Troubles::interrupt() {
  std::vector<const sandbox::Instance*> ours;
  for (const auto& [id, instance] : stage_.account().instances) {
    if (instance.alive() && instance.boot_problem.empty()) ours.push_back(&instance);
  }
  if (ours.empty()) return;
  const sandbox::Instance& victim = *stage_.one_of(ours);
  const std::string_view kind =
      victim.spot ? "spot-warning" : stage_.one_of(std::array{"health", "stop", "terminate"});
  stage_.tell(fmt::format("AWS interrupts {}: {}", victim.id, kind));
  referee_.excuse(provider_id_of(victim));
  sandbox::cause_event(stage_.account(), kind, victim.id).value();
}

void Troubles::until_later(Duration longest, std::function<void()> end) {
  Ending& ending = endings_.emplace_back(std::move(end));
  ending.timer = stage_.loop.after(stage_.up_to(longest), ending.end);
}

void Troubles::heal() {
  stage_.tell("the troubles end");
  for (const Ending& ending : endings_) {
    if (ending.timer.pending()) ending.end();
  }
  endings_.clear();
  for (Replica& replica : replicas_) replica.loop.clock_error = {};
}

}  // namespace tenon::simulation
