#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "api/metadata.hpp"
#include "runtime/async.hpp"
#include "runtime/http.hpp"

namespace tenon::testing {

// YAML as a JSON object, for writing objects in tests.
[[nodiscard]] json::Object yaml(std::string_view text);

// RFC 7386.
void merge_patch(json::Value& target, const json::Value& change);

// A model of the Kubernetes API server for tests on virtual time: versions, paged lists, watches,
// merge patches, preconditions, finalizers and graceful deletion. It knows no schemas.
class ApiServer final : public HttpClient {
 public:
  explicit ApiServer(Loop& loop) : loop_(loop), changed_(loop) {}

  Task<Result<HttpResponse>> send(HttpRequest request) override;

  // Direct access, as other actors in the cluster have.
  void create(const api::Kind& kind, json::Object object);
  void patch(const api::Kind& kind, const api::ObjectKey& key, const json::Object& change);
  void remove(const api::Kind& kind, const api::ObjectKey& key, std::int64_t grace_seconds = -1);
  [[nodiscard]] const json::Object* find(const api::Kind& kind, const api::ObjectKey& key) const;
  [[nodiscard]] std::vector<json::Object> list(const api::Kind& kind) const;

  // While it is down, no request gets a reply. Going down breaks the open watches.
  void set_down(bool down);
  // Forgets its history, so that a watch which has fallen behind gets 410.
  void compact() { compacted_at_ = version_; }
  // While held, watches show nothing.
  void hold_watches(bool held);

  // Answers in the server's place, if it returns a reply.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> intercept;
  // `METHOD /path?query` of every request so far.
  std::vector<std::string> requests;

  [[nodiscard]] static HttpResponse refuse(int status, std::string_view reason,
                                           std::string_view message);

 private:
  struct Address {
    std::string plural;
    api::ObjectKey key;
    std::string subresource;
  };
  struct Change {
    std::uint64_t version;
    std::string plural;
    std::string frame;
  };
  using Query = std::map<std::string, std::string>;

  HttpResponse answer(const HttpRequest& request, const Address& address, Query query);
  HttpResponse list_page(const Address& address, Query query);
  Task<Result<HttpResponse>> watch(HttpRequest request, std::string plural, Query query);
  HttpResponse add(const Address& address, json::Object object);
  HttpResponse merge(const Address& address, const json::Object& change);
  HttpResponse erase(const Address& address, const json::Object& options);
  HttpResponse save(const Address& address, json::Object object, std::string_view event);

  Loop& loop_;
  std::map<std::string, std::map<api::ObjectKey, json::Object>> objects_;
  std::deque<Change> history_;
  std::uint64_t version_ = 1;
  std::uint64_t compacted_at_ = 0;
  bool down_ = false;
  bool watches_held_ = false;
  Signal changed_;
};

}  // namespace tenon::testing
