#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/metadata.hpp"
#include "kube/config.hpp"
#include "runtime/http.hpp"
#include "runtime/pacing.hpp"
#include "runtime/turnstile.hpp"

namespace tenon::kube {

using api::Kind;
using api::ObjectKey;

class Credentials;

struct Patch {
  json::Object body;
  std::string subresource;
  // Refuses the patch, with `ErrorKind::conflict`, unless the object is still at this version. Set
  // it whenever a list is replaced: our copy may be stale.
  std::uint64_t if_version = 0;
  bool strategic = false;  // A strategic merge, for built-in kinds; else a JSON merge patch.
};

struct Deletion {
  std::string uid;  // Names are reused, so a deletion says which object it means.
  std::uint64_t if_version = 0;
  std::optional<std::int64_t> grace_seconds;
};

struct RateLimit {
  double per_second = 200;
  double burst = 300;
};

// The Kubernetes API. A success gives the reply's JSON text. A refusal's `Error::code` is its HTTP
// status. Calls keep to the rate limit and obey `Retry-After`; all other retries are the caller's.
class Client {
 public:
  struct Request {
    std::string method = "GET";
    std::string path;  // With any query.
    std::string body;
    std::string content_type = "application/json";
    Duration timeout = 1min;
    bool obey_retry_after = true;
    std::function<bool(std::string_view)> on_data;  // As in `HttpRequest`.
  };

  Client(Loop& loop, HttpClient& http, Config config, RateLimit limit = {});
  ~Client();

  Task<Result<std::string>> send(Request request);

  Task<Result<std::string>> get(Kind kind, ObjectKey key);
  // Fills in `apiVersion` and `kind`.
  Task<Result<std::string>> create(Kind kind, std::string ns, json::Object object);
  Task<Result<std::string>> patch(Kind kind, ObjectKey key, Patch patch);
  // Gives the object if finalizers keep it, and may give a Status if not.
  Task<Result<std::string>> remove(Kind kind, ObjectKey key, Deletion deletion);
  // A PodDisruptionBudget's refusal is `ErrorKind::throttled`, at once.
  Task<Result<>> evict(ObjectKey pod, std::string uid);

  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] Loop& loop() const { return loop_; }

 private:
  Task<Result<HttpResponse>> exchange(const HttpRequest& request);

  Loop& loop_;
  HttpClient& http_;
  Config config_;
  std::unique_ptr<Credentials> credentials_;
  RateLimiter limiter_;
  Turnstile in_flight_;
};

// The path of an object, or with no name of its collection.
[[nodiscard]] std::string path_of(const Kind& kind, const ObjectKey& key = {});

// A patch of `metadata` or of the `status` subresource that is refused if `meta` is stale.
[[nodiscard]] Patch metadata_patch(const api::Metadata& meta, json::Object metadata);
[[nodiscard]] Patch status_patch(const api::Metadata& meta, json::Object status);
[[nodiscard]] Patch add_finalizer(const api::Metadata& meta, std::string_view finalizer);
[[nodiscard]] Patch remove_finalizer(const api::Metadata& meta, std::string_view finalizer);

}  // namespace tenon::kube
