#pragma once

#include <functional>
#include <string>

#include "api/labels.hpp"
#include "aws/cached.hpp"
#include "aws/endpoints.hpp"
#include "aws/errors.hpp"
#include "aws/query.hpp"
#include "aws/sdk.hpp"
#include "aws/xml.hpp"
#include "runtime/metrics.hpp"
#include "runtime/pacing.hpp"
#include "runtime/random.hpp"

namespace tenon::aws {

// AWS's APIs. Calls are signed, keep to EC2's request limits and are tried up to three times, so
// each must be safe to repeat. errors.hpp says how they fail.
class Client {
 public:
  struct Ports {
    Loop& loop;
    Random& random;
    Metrics& metrics;
    HttpClient& http;
  };

  Client(Ports ports, std::string region, Transport transport = {}, api::Labels endpoints = {});

  Task<Result<XmlReply>> query(Service service, Query query);
  Task<Result<XmlReply>> ec2(Query query) { return this->query(Service::ec2, std::move(query)); }
  // A success means that EC2 would have carried out the call.
  Task<Result<>> dry_run(Query query);
  // Shows `each` the items of `list` on every page. After a failure it has seen only some.
  Task<Result<>> describe(Query query, std::string list, int page_size,
                          std::function<void(Xml)> each);

  // These give the reply's JSON text.
  Task<Result<std::string>> post(Service service, std::string action, json::Object request);
  Task<Result<std::string>> get(Service service, std::string action, std::string path);

  [[nodiscard]] const std::string& region() const { return region_; }

 private:
  struct Call {
    Service service;
    std::string action;
    std::string path = "/";
    HttpRequest request;
    int tries = 3;
  };

  [[nodiscard]] static Call form_call(Service service, const Query& query);
  Task<Result<std::string>> send(Call call);
  Task<Result<std::string>> send(Call call, std::optional<Credentials> keys);
  Task<> pace(std::string_view ec2_action);

  Task<Result<Credentials>> credentials();
  Task<Result<Credentials>> load_credentials();
  Task<Result<Credentials>> assume(Role role, Credentials as);

  Ports ports_;
  std::string region_;
  std::shared_ptr<const Transport> transport_;
  api::Labels endpoints_;  // The cluster's own, by service.
  RateLimiter reads_, writes_, terminations_, taggings_, runs_;
  std::optional<Time> renew_at_;
  Cached<Credentials> credentials_;
};

// Reads a JSON reply. One that cannot be read says nothing, just as if none had come.
template <class Read>
[[nodiscard]] auto read_reply(const Result<std::string>& reply, Read read) {
  return reply.and_then([&](const std::string& text) {
    return read_json(text, read).transform_error([](const Error& error) {
      return Error{ErrorKind::unreachable, "the reply cannot be read: " + error.message};
    });
  });
}

}  // namespace tenon::aws
