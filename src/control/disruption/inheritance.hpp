#pragma once

#include <set>
#include <string>

#include "control/fleet.hpp"

namespace tenon::control {

// The fleet as the last leader left it, whether that was Tenon or Karpenter. What it planned and
// what it has just moved were only in its memory.
class Inheritance {
 public:
  Inheritance(const Context& context, Fleet& fleet);

  // Nothing is disrupted during the calm period, nor until the replacements of a step that was cut
  // short have arrived: a search that did not see them would buy them again.
  [[nodiscard]] bool is_settling() const;
  // Such a replacement takes pods, and is not removed for being empty, until a search has had the
  // chance to use it.
  [[nodiscard]] bool is_spare(std::string_view machine) const { return spares_.contains(machine); }
  void release_spares() { spares_.clear(); }

 private:
  const Context& context_;
  Instant began_;
  Duration calm_period_{};
  std::set<std::string, std::less<>> spares_;
};

}  // namespace tenon::control
