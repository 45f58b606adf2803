#pragma once

#include <span>
#include <string>

#include "control/context.hpp"
#include "control/machine.hpp"
#include "engine/disruption/search.hpp"

// What the log, events and metrics say about disruptions.
namespace tenon::control {

// Users look at either object, so both get the event.
void publish_on_both(const Context& context, std::string_view claim_name, const kube::Event& event);

// What goes, what comes, how many pods move and what that saves. `machines` are the move's nodes,
// and `rest` is the part of it that waits for the budgets.
[[nodiscard]] std::string summarize(const engine::disruption::Move& move,
                                    std::span<const Machine> machines,
                                    const engine::disruption::Move& rest = {});

void report_search(const Context& context, const engine::disruption::Findings& findings,
                   Duration took);
// The node has dropped out of the target before anything was done to it.
void report_dropped(const Context& context, const engine::disruption::Stay& stay);
void report_start(const Context& context, const engine::disruption::Move& move,
                  std::span<const Machine> machines, const std::string& summary,
                  std::size_t followers);
void report_roll_back(const Context& context, const engine::disruption::Move& move,
                      const std::string& summary, const Error& cause);

}  // namespace tenon::control
