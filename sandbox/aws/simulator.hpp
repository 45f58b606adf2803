#pragma once

#include <deque>

#include "runtime/http.hpp"
#include "runtime/pacing.hpp"
#include "sandbox/aws/call.hpp"

namespace tenon::sandbox {

struct Envelope;

// One call by the controller.
struct CallRecord {
  Time at;
  std::string action;   // `ec2:CreateFleet`
  std::string outcome;  // `ok`, an error code or `outage`.
  std::string message;
  bool dry_run = false;
};

// AWS as a function from a request to a reply. It opens no socket and reads no clock but the
// loop's, so it runs on virtual time too.
class Simulator {
 public:
  explicit Simulator(Loop& loop, AccountOptions options = {});

  // `request.url` is a path. A reply with status 0 stands for a connection that was closed.
  Task<HttpResponse> handle(HttpRequest request);

  [[nodiscard]] Account& account() { return account_; }
  [[nodiscard]] Faults& faults() { return account_.faults; }
  // The latest calls, oldest first.
  [[nodiscard]] const std::deque<CallRecord>& calls() const { return calls_; }
  // How often the controller has called an action (`ec2:CreateFleet`), dry runs aside.
  [[nodiscard]] std::int64_t count(std::string_view action) const;

 private:
  struct Attempt;
  struct Replay {
    std::string parameters;
    json::Object reply;
  };

  void admit(const HttpRequest& request, const Envelope& envelope, Attempt& attempt);
  void apply_faults(const Service& service, std::string_view action);
  void apply_limits(const Call& call);
  [[nodiscard]] json::Object run(const Action& action, Call& call);

  Account account_;
  std::deque<CallRecord> calls_;
  ById<Replay> replays_;  // By action and client token.
  ById<RateLimiter> buckets_;
};

// Hands a program's requests to a simulator in the same process, whatever host they name.
class InProcessClient final : public HttpClient {
 public:
  explicit InProcessClient(Simulator& simulator) : simulator_(simulator) {}

  Task<Result<HttpResponse>> send(HttpRequest request) override;

  Duration latency = 10ms;  // Before a request arrives.

 private:
  Simulator& simulator_;
};

}  // namespace tenon::sandbox
