#include "sandbox/aws/signature.hpp"

#include <algorithm>

#include <fmt/ranges.h>

#include "base/text.hpp"
#include "sandbox/aws/digest.hpp"
#include "sandbox/aws/wire.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::string_view algorithm = "AWS4-HMAC-SHA256";
constexpr Duration allowed_skew = 15min;

std::string canonical_request(const HttpRequest& request, std::string_view signed_headers) {
  const std::string_view url = request.url;
  const std::string_view path = url.substr(0, url.find('?'));
  // Every service but S3 encodes the path once more.
  std::vector<std::string> segments;
  for (const std::string_view segment : split(path, '/')) segments.push_back(url_encode(segment));

  auto query = parse_form(url.substr(std::min(path.size() + 1, url.size())));
  for (auto& [name, value] : query)
    std::tie(name, value) = std::pair(url_encode(name), url_encode(value));
  std::ranges::sort(query);
  std::vector<std::string> pairs;
  pairs.reserve(query.size());
  for (const auto& [name, value] : query) pairs.push_back(name + "=" + value);

  std::string headers;
  for (const std::string_view name : split(signed_headers, ';')) {
    auto words = split(header(request.headers, name), ' ');
    std::erase(words, "");
    headers += fmt::format("{}:{}\n", name, fmt::join(words, " "));
  }
  return fmt::format("{}\n{}\n{}\n{}\n{}\n{}", request.method, fmt::join(segments, "/"),
                     fmt::join(pairs, "&"), headers, signed_headers, hex(sha256(request.body)));
}

std::string signature_of(const HttpRequest& request, std::string_view signed_headers,
                         std::string_view scope, std::string_view secret) {
  std::string key = fmt::format("AWS4{}", secret);
  for (const std::string_view step : split(scope, '/')) key = hmac_sha256(key, step);
  return hex(hmac_sha256(
      key, fmt::format("{}\n{}\n{}\n{}", algorithm, header(request.headers, "X-Amz-Date"), scope,
                       hex(sha256(canonical_request(request, signed_headers))))));
}

// The value of `Name=` in an Authorization header.
std::string_view component(std::string_view authorization, std::string_view name) {
  const std::size_t start = authorization.find(name);
  if (start == std::string_view::npos) return {};
  authorization.remove_prefix(start + name.size());
  return trim(authorization.substr(0, authorization.find(',')));
}

std::optional<Time> parse_stamp(std::string_view stamp) {
  if (stamp.size() != 16) return std::nullopt;
  return parse_time(fmt::format("{}-{}-{}:{}:{}", stamp.substr(0, 4), stamp.substr(4, 2),
                                stamp.substr(6, 5), stamp.substr(11, 2), stamp.substr(13)));
}

// The service's own spelling of an error that all of them have.
std::string_view spelling(const Service& service, std::string_view for_ec2,
                          std::string_view for_query, std::string_view for_json) {
  if (service.protocol == Service::Protocol::ec2) return for_ec2;
  return service.protocol == Service::Protocol::query ? for_query : for_json;
}

}  // namespace

const Identity& authenticate(const Account& account, const Service& service,
                             const HttpRequest& request) {
  const std::string_view authorization = header(request.headers, "Authorization");
  if (authorization.empty()) {
    refuse("MissingAuthenticationToken", "Request is missing Authentication Token");
  }
  const std::string_view credential = component(authorization, "Credential=");
  const std::string_view signed_headers = component(authorization, "SignedHeaders=");
  const std::string_view stamp = header(request.headers, "X-Amz-Date");
  const auto signed_at = parse_stamp(stamp);
  if (!authorization.starts_with(algorithm) || !signed_at || !credential.contains('/') ||
      !std::ranges::contains(split(signed_headers, ';'), "host")) {
    refuse("IncompleteSignature",
           "The request needs a Signature Version 4 that covers Host, and an X-Amz-Date header.");
  }

  const Identity* identity =
      find_in(account.identities, credential.substr(0, credential.find('/')));
  if (identity == nullptr ||
      identity->session_token != header(request.headers, "X-Amz-Security-Token")) {
    refuse(service.unknown_key, "The security token included in the request is invalid.");
  }
  const Time now = account.loop.now();
  if (identity->expires_at && *identity->expires_at <= now) {
    refuse(spelling(service, "RequestExpired", "ExpiredToken", "ExpiredTokenException"),
           "The security token included in the request is expired");
  }

  const std::string_view mismatch =
      spelling(service, "AuthFailure", "SignatureDoesNotMatch", "InvalidSignatureException");
  const std::string scope =
      fmt::format("{}/{}/{}/aws4_request", stamp.substr(0, 8), region, service.name);
  if (credential.substr(credential.find('/') + 1) != scope) {
    refuse(mismatch, "Credential should be scoped to {}.", scope);
  }
  if (component(authorization, "Signature=") !=
      signature_of(request, signed_headers, scope, identity->secret)) {
    refuse(mismatch,
           "The request signature we calculated does not match the signature you provided.");
  }
  if (account.options.check_signing_time && std::chrono::abs(now - *signed_at) > allowed_skew) {
    refuse(service.name == "ec2" ? "RequestExpired" : mismatch, "Signature expired: {}", stamp);
  }
  return *identity;
}

void sign(HttpRequest& request, const Keys& keys, std::string_view service, Time now,
          std::string_view signing_region) {
  std::string stamp = format_time(now);
  std::erase_if(stamp, [](char c) { return c == '-' || c == ':'; });
  request.headers.emplace_back("X-Amz-Date", stamp);

  std::set<std::string> names;
  for (const auto& entry : request.headers) names.insert(lower_case(entry.first));
  const std::string signed_headers = fmt::format("{}", fmt::join(names, ";"));
  const std::string scope =
      fmt::format("{}/{}/{}/aws4_request", stamp.substr(0, 8), signing_region, service);
  request.headers.emplace_back(
      "Authorization",
      fmt::format("{} Credential={}/{}, SignedHeaders={}, Signature={}", algorithm, keys.id, scope,
                  signed_headers, signature_of(request, signed_headers, scope, keys.secret)));
}

}  // namespace tenon::sandbox
