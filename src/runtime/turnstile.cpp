#include "runtime/turnstile.hpp"

namespace tenon {

struct Turnstile::State {
  Loop& loop;
  std::size_t vacant;
  std::list<Place*> queue;
};

Turnstile::Turnstile(Loop& loop, std::size_t capacity)
    : state_(std::make_shared<State>(State{loop, capacity})) {}

Turnstile::Place::Place(const Turnstile& turnstile)
    : state_(turnstile.state_), admitted_(state_->loop), inside_(state_->vacant > 0) {
  if (inside_) {
    --state_->vacant;
  } else {
    in_queue_ = state_->queue.insert(state_->queue.end(), this);
  }
}

Turnstile::Place::~Place() {
  if (!inside_) {
    state_->queue.erase(in_queue_);
  } else if (state_->queue.empty()) {
    ++state_->vacant;
  } else {
    Place* const next = state_->queue.front();
    state_->queue.pop_front();
    next->inside_ = true;
    next->admitted_.notify();
  }
}

Task<> Turnstile::Place::enter() {
  if (!inside_) co_await admitted_.wait();
}

}  // namespace tenon
