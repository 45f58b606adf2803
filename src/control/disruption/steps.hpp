#pragma once

#include <list>
#include <set>
#include <string>

#include "control/disruption/eligibility.hpp"
#include "control/disruption/usher.hpp"

namespace tenon::control {

// Carries out steps toward the target: taint, launch, wait, look again, delete. Until the last of
// these no pod is evicted, and a step that cannot go on is rolled back.
class Steps {
 public:
  using Move = engine::disruption::Move;

  Steps(Context& context, Fleet& fleet, Steering& steering, Usher& usher, History& history);

  // Starts the first part. It gives back the rest, whose pods now go to that part's claims.
  Move start(engine::disruption::Step step);

  // The nodes of the steps under way, and those that their pods are to go to.
  [[nodiscard]] std::set<std::string> leavers() const;
  [[nodiscard]] std::set<std::string> destinations() const;
  // Until a step's nodes are held, no snapshot shows where their pods go.
  [[nodiscard]] bool are_all_held() const;
  [[nodiscard]] bool idle() const { return under_way_.empty(); }

  // Lifts the marks from nodes that are in no step. Steps live only in memory, so this is also the
  // recovery from a crash in the middle of one.
  Task<> clean_up(std::vector<Machine> machines);

 private:
  struct UnderWay {
    Move move;
    std::vector<std::string> followers;  // The nodes of the rest of the move.
    std::vector<Machine> machines;
    std::string summary;
    bool held = false;
    bool launching = false;
  };

  Task<> run(std::list<UnderWay>::iterator step);
  Task<Result<>> prepare(UnderWay& step);
  Task<Result<>> launch(UnderWay& step);
  Task<Result<>> await_destinations(const UnderWay& step);
  Task<Result<>> check_safe(const UnderWay& step) const;
  [[nodiscard]] Result<> check_still_free(const UnderWay& step) const;
  Task<Result<>> remove(const UnderWay& step);
  void roll_back(const UnderWay& step, const Error& cause);

  Context& context_;
  Fleet& fleet_;
  Steering& steering_;
  Usher& usher_;
  History& history_;
  std::list<UnderWay> under_way_;
  Scope scope_;
};

}  // namespace tenon::control
