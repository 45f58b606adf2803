#pragma once

#include <map>
#include <optional>
#include <string>

#include "control/context.hpp"

namespace tenon::control {

// What recent disruptions have done, and what they failed to. It lives only in memory, so after a
// restart a node may be looked at sooner.
class History {
 public:
  struct Pause {
    Time until;
    std::string cause;
  };

  explicit History(Context& context);

  // A pod that we moved has landed on this claim's node. `as_planned` is false if a node had to be
  // launched for it that no move foresaw.
  void received(const std::string& machine, bool as_planned);
  // Until when its pods are not moved again. It ends early if one of them leaves by itself.
  [[nodiscard]] std::optional<Time> resting_until(std::string_view machine) const;

  // It was dropped from the target before anything was done to it.
  void dropped(const std::string& machine, std::string_view cause);
  // It was dropped from a move whose first steps were made, so those may have been for nothing.
  void abandoned(const std::string& machine);
  void failed(const std::string& machine, std::string_view cause);
  void launch_failed(const std::string& pool, std::string_view cause);
  void launch_succeeded(const std::string& pool) { pools_.erase(pool); }
  // Set while the node or its pool backs off.
  [[nodiscard]] std::optional<Pause> pause(std::string_view machine, std::string_view pool) const;

 private:
  struct Failures {
    int count = 0;
    Pause pause;
  };
  using FailuresByName = std::map<std::string, Failures, std::less<>>;

  void count(Failures& failures, const Backoff& backoff, std::string_view cause) const;

  Context& context_;
  std::map<std::string, Time, std::less<>> resting_until_;
  FailuresByName machines_;
  FailuresByName pools_;
  FailuresByName abandoned_by_pool_;
};

}  // namespace tenon::control
