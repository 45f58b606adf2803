#pragma once

#include <span>

#include "sandbox/aws/account.hpp"

// What AWS does to an instance of its own accord.
namespace tenon::sandbox {

struct EventKind {
  std::string_view name;
  std::string_view effect;
  Result<> (*happen)(Account&, Instance&, Duration notice);
};

[[nodiscard]] std::span<const EventKind> event_kinds();

// `instance` is an id or a Node's name. `notice` is how long a warning comes before the end, or how
// long a status check has been failing.
[[nodiscard]] Result<> cause_event(Account& account, std::string_view kind,
                                   std::string_view instance, Duration notice = 2min);

}  // namespace tenon::sandbox
