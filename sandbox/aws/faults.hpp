#pragma once

#include <array>
#include <list>
#include <string>

#include "base/field.hpp"
#include "runtime/async.hpp"

namespace tenon::sandbox {

struct Fault {
  enum class Kind {
    sold_out,
    never_join,
    memory,
    lag,
    throttle,
    fail,
    deny,
    refuse_credentials,
    outage,
    hold,
    drop,
  };

  Kind kind = Kind::fail;

  // What it strikes. Each may have wildcards.
  std::string action = "*";  // `CreateFleet` or `ec2:CreateFleet`.
  std::string capacity_type = "*";
  std::string instance_type = "*";
  std::string zone = "*";
  std::int64_t times = -1;  // How often it may still strike. Negative is without end.

  std::string code;
  std::string message;
  Duration delay{};
  std::int64_t memory_mib = 0;

  std::uint64_t id = 0;
};

struct FaultName {
  Fault::Kind kind;
  std::string_view name;
  std::string_view effect;
};

inline constexpr std::array<FaultName, 11> fault_names{{
    {Fault::Kind::sold_out, "sold-out", "Offerings have no capacity, or fail with --code"},
    {Fault::Kind::never_join, "never-join", "New instances run, but register no Node"},
    {Fault::Kind::memory, "memory", "New nodes report --mib of memory capacity"},
    {Fault::Kind::lag, "lag", "New instances, templates and profiles stay unseen for --delay"},
    {Fault::Kind::throttle, "throttle", "Calls get their service's throttling error"},
    {Fault::Kind::fail, "fail", "Calls get the error --code"},
    {Fault::Kind::deny, "deny", "Calls are refused as not authorized"},
    {Fault::Kind::refuse_credentials, "refuse-credentials", "Calls' credentials are refused"},
    {Fault::Kind::outage, "outage", "Connections close with nothing done"},
    {Fault::Kind::hold, "hold", "Calls are carried out; replies wait for --delay, or `clear`"},
    {Fault::Kind::drop, "drop", "Calls are carried out; connections close with no reply"},
}};

[[nodiscard]] std::optional<Fault::Kind> fault_kind(std::string_view name);
[[nodiscard]] Fault read_fault(Field object);
[[nodiscard]] json::Object to_json(const Fault& fault);

// What a fault may be aimed at. An empty member is not looked at.
struct Target {
  std::string_view action;  // With its service: `ec2:CreateFleet`.
  std::string_view capacity_type;
  std::string_view instance_type;
  std::string_view zone;
};

class Faults {
 public:
  explicit Faults(Loop& loop) : loop_(loop), cleared_(loop) {}

  void add(Fault fault);
  // Of one kind, or all.
  void clear(std::optional<Fault::Kind> kind = {});
  [[nodiscard]] const std::list<Fault>& all() const { return faults_; }

  // The newest fault of this kind that applies, which uses up one of its times.
  std::optional<Fault> strike(Fault::Kind kind, const Target& target = {});
  // Ends when the fault is cleared or its delay, if it has one, is over.
  Task<> wait_out(Fault fault);

 private:
  Loop& loop_;
  std::list<Fault> faults_;
  std::uint64_t added_ = 0;
  Signal cleared_;
};

}  // namespace tenon::sandbox
