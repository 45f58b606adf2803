#include "sandbox/aws/wire.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace tenon::sandbox {
namespace {

using Protocol = Service::Protocol;

constexpr Service services[] = {
    {"ec2", Protocol::ec2, "2016-11-15", "http://ec2.amazonaws.com/doc/2016-11-15/",
     "InvalidParameterValue", "UnauthorizedOperation", "RequestLimitExceeded", "AuthFailure"},
    {"iam", Protocol::query, "2010-05-08", "https://iam.amazonaws.com/doc/2010-05-08/",
     "ValidationError", "AccessDenied", "Throttling", "InvalidClientTokenId"},
    {"sts", Protocol::query, "2011-06-15", "https://sts.amazonaws.com/doc/2011-06-15/",
     "ValidationError", "AccessDenied", "Throttling", "InvalidClientTokenId"},
    {"ssm", Protocol::json, "AmazonSSM", "application/x-amz-json-1.1", "ValidationException",
     "AccessDeniedException", "ThrottlingException", "UnrecognizedClientException"},
    {"pricing", Protocol::json, "AWSPriceListService", "application/x-amz-json-1.1",
     "InvalidParameterException", "AccessDeniedException", "ThrottlingException",
     "UnrecognizedClientException"},
    {"sqs", Protocol::json, "AmazonSQS", "application/x-amz-json-1.0", "InvalidParameterValue",
     "AccessDenied", "RequestThrottled", "InvalidClientTokenId"},
    {"eks", Protocol::rest, "", "application/json", "InvalidParameterException",
     "AccessDeniedException", "TooManyRequestsException", "UnrecognizedClientException"},
    {"arc-zonal-shift", Protocol::rest, "", "application/json", "ValidationException",
     "AccessDeniedException", "ThrottlingException", "UnrecognizedClientException"},
};

struct Route {
  std::string_view method;
  std::string_view path;
  std::string_view parameter;  // The one that the rest of the path gives.
  std::string_view service;
  std::string_view action;
};

constexpr Route routes[] = {
    {"GET", "/clusters/", "name", "eks", "DescribeCluster"},
    {"GET", "/managedresources/", "resourceIdentifier", "arc-zonal-shift", "GetManagedResource"},
    {"DELETE", "/zonalshifts/", "zonalShiftId", "arc-zonal-shift", "CancelZonalShift"},
    {"POST", "/zonalshifts", "", "arc-zonal-shift", "StartZonalShift"},
};

int status_of(const Service& service, std::string_view code) {
  constexpr std::pair<std::string_view, int> statuses[] = {
      {"AuthFailure", 401},
      {"AccessDenied", 403},
      {"ExpiredToken", 403},
      {"InvalidClientTokenId", 403},
      {"MissingAuthenticationToken", 403},
      {"SignatureDoesNotMatch", 403},
      {"UnauthorizedOperation", 403},
      {"NoSuchEntity", 404},
      {"ResourceNotFoundException", 404},
      {"DeleteConflict", 409},
      {"EntityAlreadyExists", 409},
      {"LimitExceeded", 409},
      {"DryRunOperation", 412},
      {"TooManyRequestsException", 429},
      {"InsufficientInstanceCapacity", 500},
      {"InternalError", 500},
      {"InternalFailure", 500},
      {"InternalServerError", 500},
      {"ServiceFailure", 500},
      {"RequestLimitExceeded", 503},
      {"ServiceUnavailable", 503},
      {"Unavailable", 503},
  };
  if (service.protocol == Protocol::rest) {
    if (code == service.denied || code == service.unknown_key) return 403;
    if (code == service.throttled) return 429;
  }
  for (const auto& [known, status] : statuses) {
    if (known == code) return status;
  }
  return 400;
}

std::string url_decode(std::string_view text, bool plus_is_space) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    unsigned byte = 0;
    if (text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 2] + 1, byte, 16).ptr == &text[i + 2] + 1) {
      decoded += static_cast<char>(byte);
      i += 2;
    } else {
      decoded += plus_is_space && text[i] == '+' ? ' ' : text[i];
    }
  }
  return decoded;
}

json::Value parse_body(std::string_view body) {
  if (body.empty()) return json::Object{};
  return read_json(body, [](Field root) { return root.value(); }).value_or(nullptr);
}

// Turns `Filter.1.Name=x` into nested objects. False if a name is given twice, or is far too deep.
bool nest(json::Value& root, std::string_view name, std::string_view value) {
  const auto steps = split(name, '.');
  if (steps.size() > 16) return false;
  json::Value* at = &root;
  for (const std::string_view step : steps) {
    if (at->is_null()) at->emplace_object();
    if (!at->is_object()) return false;
    at = &at->get_object()[step];
  }
  if (!at->is_null()) return false;
  *at = value;
  return true;
}

Envelope open_form(std::string_view form) {
  Envelope envelope{.service = &services[0], .parameters = json::Object{}};
  bool well_formed = true;
  bool known_version = false;
  for (const auto& [name, value] : parse_form(form)) {
    if (name == "Action") {
      envelope.action = value;
    } else if (name == "Version") {
      const auto* const service = std::ranges::find(services, value, &Service::marker);
      known_version = service != std::end(services) && service->format.starts_with("http");
      if (known_version) envelope.service = service;
    } else {
      well_formed = nest(envelope.parameters, name, value) && well_formed;
    }
  }
  if (!well_formed || !known_version) envelope.parameters = nullptr;
  return envelope;
}

void append_escaped(std::string& xml, std::string_view text) {
  for (const char c : text) {
    switch (c) {
      case '&':
        xml += "&amp;";
        break;
      case '<':
        xml += "&lt;";
        break;
      case '>':
        xml += "&gt;";
        break;
      case '\r':
        xml += "&#13;";
        break;
      // XML cannot carry the other control characters at all.
      default:
        xml += static_cast<unsigned char>(c) < ' ' && c != '\n' && c != '\t' ? '?' : c;
    }
  }
}

void append_element(std::string& xml, std::string_view name, const json::Value& value,
                    std::string_view item_name) {
  if (value.is_null()) return;
  // The one list for which EC2's model does not say `item`.
  if (name == "inferenceAcceleratorInfo") item_name = "member";
  xml.append("<").append(name).append(">");
  if (const auto* object = value.if_object()) {
    for (const auto& member : *object) append_element(xml, member.key(), member.value(), item_name);
  } else if (const auto* array = value.if_array()) {
    for (const json::Value& item : *array) append_element(xml, item_name, item, item_name);
  } else if (const auto* text = value.if_string()) {
    append_escaped(xml, *text);
  } else if (const double* number = value.if_double()) {
    xml += fmt::format("{}", *number);
  } else {
    xml += json::text(value);
  }
  xml.append("</").append(name).append(">");
}

HttpResponse xml_response(int status, const Service& service, std::string_view root,
                          const json::Object& members, std::string_view request_id) {
  std::string xml = fmt::format("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{}", root);
  xml += root == "Response" ? ">" : fmt::format(" xmlns=\"{}\">", service.format);
  for (const auto& member : members) {
    append_element(xml, member.key(), member.value(),
                   service.protocol == Protocol::ec2 ? "item" : "member");
  }
  xml += fmt::format("</{}>", root);
  return {
      status,
      {{"Content-Type", "text/xml;charset=UTF-8"}, {"x-amzn-RequestId", std::string(request_id)}},
      std::move(xml)};
}

HttpResponse json_response(int status, const Service& service, const json::Object& body,
                           std::string_view request_id) {
  return {status,
          {{"Content-Type", std::string(service.format)},
           {"x-amzn-RequestId", std::string(request_id)}},
          json::text(body)};
}

}  // namespace

std::vector<std::pair<std::string, std::string>> parse_form(std::string_view text) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string_view piece : split(text, '&')) {
    if (piece.empty()) continue;
    const std::size_t equals = std::min(piece.find('='), piece.size());
    pairs.emplace_back(url_decode(piece.substr(0, equals), true),
                       url_decode(piece.substr(std::min(equals + 1, piece.size())), true));
  }
  return pairs;
}

Envelope open_envelope(const HttpRequest& request) {
  const std::string_view url = request.url;
  const std::string_view path = url.substr(0, url.find('?'));

  const auto target = split(header(request.headers, "X-Amz-Target"), '.');
  for (const Service& service : services) {
    if (service.protocol != Protocol::json || target.size() != 2 || target[0] != service.marker) {
      continue;
    }
    const bool typed = header(request.headers, "Content-Type").starts_with(service.format);
    return {&service, std::string(target[1]), typed ? parse_body(request.body) : nullptr};
  }
  for (const Route& route : routes) {
    if (request.method != route.method || !path.starts_with(route.path)) continue;
    Envelope envelope{std::ranges::find(services, route.service, &Service::name),
                      std::string(route.action), parse_body(request.body)};
    if (!route.parameter.empty() && envelope.parameters.is_object()) {
      envelope.parameters.get_object()[route.parameter] =
          url_decode(path.substr(route.path.size()), false);
    }
    return envelope;
  }
  const bool has_form =
      header(request.headers, "Content-Type").starts_with("application/x-www-form-urlencoded");
  return open_form(fmt::format("{}&{}", url.substr(std::min(path.size() + 1, url.size())),
                               has_form ? std::string_view(request.body) : ""));
}

HttpResponse write_reply(const Envelope& envelope, const json::Object& reply,
                         std::string_view request_id) {
  const Service& service = *envelope.service;
  json::Object members;
  if (service.protocol == Protocol::ec2) {
    members["requestId"] = request_id;
    members.insert(reply.begin(), reply.end());
  } else if (service.protocol == Protocol::query) {
    if (!reply.empty()) members[envelope.action + "Result"] = reply;
    members["ResponseMetadata"] = json::Object{{"RequestId", request_id}};
  } else {
    return json_response(envelope.action == "StartZonalShift" ? 201 : 200, service, reply,
                         request_id);
  }
  return xml_response(200, service, envelope.action + "Response", members, request_id);
}

HttpResponse write_refusal(const Service& service, const Refusal& refusal,
                           std::string_view request_id) {
  const int status = status_of(service, refusal.code);
  json::Object error{{"Code", refusal.code}, {"Message", refusal.what()}};
  if (service.protocol == Protocol::ec2) {
    return xml_response(status, service, "Response",
                        {{"Errors", json::Object{{"Error", error}}}, {"RequestID", request_id}},
                        request_id);
  }
  if (service.protocol == Protocol::query) {
    error["Type"] = status < 500 ? "Sender" : "Receiver";
    return xml_response(status, service, "ErrorResponse",
                        {{"Error", error}, {"RequestId", request_id}}, request_id);
  }
  json::Object body{{"message", refusal.what()}};
  if (service.protocol == Protocol::json) {
    body["__type"] = (service.name == "sqs" ? "com.amazonaws.sqs#" : "") + refusal.code;
  }
  HttpResponse response = json_response(status, service, body, request_id);
  if (service.protocol == Protocol::rest) {
    response.headers.emplace_back("x-amzn-ErrorType", refusal.code);
  }
  if (refusal.code == "QueueDoesNotExist") {
    response.headers.emplace_back("x-amzn-query-error",
                                  "AWS.SimpleQueueService.NonExistentQueue;Sender");
  }
  return response;
}

}  // namespace tenon::sandbox
