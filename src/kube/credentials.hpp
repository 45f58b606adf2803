#pragma once

#include <memory>
#include <optional>
#include <string>

#include "kube/config.hpp"
#include "runtime/async.hpp"

namespace tenon::kube {

// The token and client certificate to use now. Those from a file or a plug-in are fetched again
// before they go stale, once for all the requests that wait.
class Credentials {
 public:
  struct Current {
    std::string token;
    std::shared_ptr<const Transport> transport;
  };

  Credentials(Loop& loop, Config config);

  Task<Result<Current>> get();
  // The server refused them, so they are fetched again without waiting for them to expire.
  void refused();

 private:
  struct Fetched {
    Current current;
    std::optional<Time> renew_at;
  };

  static Result<Fetched> fetch(const Config& config, Time now);
  Task<> refresh();

  Loop& loop_;
  Config config_;
  Result<Current> current_;
  std::optional<Time> renew_at_ = Time{};  // Unset: they last until they are refused.
  Instant rest_until_;                     // Keeps a failing plug-in from being run in a loop.
  Scope refreshing_;
};

}  // namespace tenon::kube
