#include "runtime/virtual_loop.hpp"

namespace tenon {

void VirtualLoop::offload(Lane /*lane*/, Callback work, Callback done) {
  work();
  offloaded_.remove_if([](const Timer& timer) { return !timer.pending(); });
  offloaded_.push_back(after(0s, std::move(done)));
}

void VirtualLoop::advance(Duration duration) {
  const Instant end = steady_ + duration;
  while (next_due() && *next_due() <= end) step();
  steady_ = end;
}

void VirtualLoop::run(Task<> task) {
  Scope scope(*this);
  scope.spawn(std::move(task));
  while (scope.size() > 0) step();
}

void VirtualLoop::step() {
  assert(next_due() && "a task waits for something that can never happen");
  steady_ = *next_due();
  run_due_timers();
}

}  // namespace tenon
