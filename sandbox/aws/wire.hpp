#pragma once

#include "runtime/http.hpp"
#include "sandbox/aws/call.hpp"

// AWS's four wire protocols.
namespace tenon::sandbox {

struct Envelope {
  const Service* service = nullptr;
  std::string action;      // Without its service.
  json::Value parameters;  // Null if the body is not well formed.
};

// Works out which service and action a request is for. It never fails: what is not recognised is
// left to EC2 to refuse.
[[nodiscard]] Envelope open_envelope(const HttpRequest& request);

[[nodiscard]] HttpResponse write_reply(const Envelope& envelope, const json::Object& reply,
                                       std::string_view request_id);
[[nodiscard]] HttpResponse write_refusal(const Service& service, const Refusal& refusal,
                                         std::string_view request_id);

// The decoded pairs of a query string or form, in order.
[[nodiscard]] std::vector<std::pair<std::string, std::string>> parse_form(std::string_view text);

}  // namespace tenon::sandbox
