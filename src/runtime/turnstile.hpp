#pragma once

#include <list>
#include <memory>

#include "runtime/async.hpp"

namespace tenon {

// Lets a number of tasks in at once, in the order in which they ask.
class Turnstile {
  struct State;

 public:
  // A place inside, or in the queue. Destroying it lets the next task in.
  class Place {
   public:
    explicit Place(const Turnstile& turnstile);
    Place(const Place&) = delete;
    Place& operator=(const Place&) = delete;
    ~Place();

    Task<> enter();

   private:
    std::shared_ptr<State> state_;
    Signal admitted_;
    bool inside_ = false;
    std::list<Place*>::iterator in_queue_;
  };

  Turnstile(Loop& loop, std::size_t capacity);

 private:
  std::shared_ptr<State> state_;
};

}  // namespace tenon
