#pragma once

#include <deque>
#include <map>
#include <string>

#include "api/conditions.hpp"
#include "kube/client.hpp"
#include "runtime/async.hpp"

namespace tenon::kube {

struct Event {
  std::string reason;
  std::string message;
  bool warning = false;
  Duration quiet_for = 2min;  // Repeats of this object and reason are dropped for that long.
};

// Publishes Kubernetes events in the background. They are advice: under pressure they are dropped.
class Recorder {
 public:
  explicit Recorder(Client& client) : client_(client), scope_(client.loop()) {}

  template <class T>
  void publish(const T& object, Event event) {
    publish(T::kind, object.meta, std::move(event));
  }
  void publish(const Kind& kind, const api::Metadata& about, Event event);

  // An event for each condition whose status has changed, unless those are muted.
  void publish_transitions(const Kind& kind, const api::Metadata& about,
                           const api::Conditions& before, const api::Conditions& after);
  void mute_transitions() { transitions_muted_ = true; }

 private:
  struct Series {
    ObjectKey key;  // Of the Event object.
    std::size_t message_hash = 0;
    std::int64_t count = 0;
    Instant quiet_until;
  };
  struct Write {
    ObjectKey key;
    json::Object event;
    bool repeat = false;
  };

  Task<> flush();
  void forget_old_series();

  Client& client_;
  std::map<std::string, Series> series_;
  bool transitions_muted_ = false;
  Instant next_sweep_;
  std::uint64_t last_name_ = 0;
  std::deque<Write> backlog_;
  Scope scope_;
};

}  // namespace tenon::kube
