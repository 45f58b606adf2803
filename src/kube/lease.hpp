#pragma once

#include <string>

#include "kube/client.hpp"

namespace tenon::kube {

// Leader election on a `coordination.k8s.io` Lease, by the same rules as client-go's, so that
// Tenon and Karpenter can stand for the same lease. Clocks are never compared between machines: a
// lease has run out when it has not changed for its duration on our own.
class Lease {
 public:
  struct Options {
    ObjectKey key;
    std::string identity;
    Duration duration = 15s;
    Duration renew_deadline = 10s;
    Duration retry = 2s;
  };

  Lease(Client& client, Options options) : client_(client), options_(std::move(options)) {}

  // Ends when the lease is ours.
  Task<> acquire();
  // Keeps renewing it, and ends when someone else has had it. An outage of the API server only
  // suspends it: `held` is false until a renewal shows that nobody led in between.
  Task<> hold();
  // Lets a standby take over at once.
  Task<Result<>> release();

  // Whether nobody else can have taken it yet. This is asked afresh before each write, so a
  // process that was paused past its lease does no harm when it wakes.
  [[nodiscard]] bool held() const;

 private:
  struct Record {
    std::uint64_t version = 0;  // Zero if there is no Lease yet.
    std::string holder;
    Duration duration{};
    std::int64_t transitions = 0;
    json::Object object;  // As stored, so that an update keeps what we do not know.
  };

  Task<Result<>> read();
  Task<Result<>> write(json::Object spec);
  Task<Result<>> try_to_lead();
  Result<> observe(const Result<std::string>& reply);

  Client& client_;
  Options options_;
  Record record_;
  Instant changed_at_;
  Instant held_until_;
};

}  // namespace tenon::kube
