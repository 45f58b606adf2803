#include "sandbox/aws/credential_endpoints.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::string_view metadata_token = "sandbox-metadata-token";
constexpr std::string_view roles_path = "/latest/meta-data/iam/security-credentials";

HttpResponse session_for(Account& account, std::string_view name) {
  const Identity& session =
      account.open_session(account.options.cluster.controller_role(), name, 6h);
  return {.headers = {{"Content-Type", "application/json"}},
          .body = json::text(json::Object{{"Code", "Success"},
                                          {"AccessKeyId", session.key_id},
                                          {"SecretAccessKey", session.secret},
                                          {"Token", session.session_token},
                                          {"AccountId", account_id},
                                          {"Expiration", format_time(*session.expires_at)}})};
}

HttpResponse serve_metadata(Account& account, const HttpRequest& request) {
  std::string_view path = request.url;
  if (path.ends_with('/')) path.remove_suffix(1);
  if (path == "/latest/api/token") {
    const std::string ttl(header(request.headers, "X-aws-ec2-metadata-token-ttl-seconds"));
    if (request.method != "PUT" || ttl.empty()) return {.status = 400};
    return {.headers = {{"X-aws-ec2-metadata-token-ttl-seconds", ttl}},
            .body = std::string(metadata_token)};
  }
  if (header(request.headers, "X-aws-ec2-metadata-token") != metadata_token) return {.status = 401};
  if (path == roles_path) return {.body = account.options.cluster.controller_role()};
  if (path == fmt::format("{}/{}", roles_path, account.options.cluster.controller_role())) {
    return session_for(account, "instance");
  }
  if (path == "/latest/meta-data/placement/region") return {.body = std::string(region)};
  if (path == "/latest/meta-data/placement/availability-zone") {
    return {.body = std::string(zones.front().name)};
  }
  return {.status = 404};
}

}  // namespace

std::optional<HttpResponse> serve_credentials(Account& account, const HttpRequest& request) {
  if (request.url.starts_with("/latest/")) return serve_metadata(account, request);
  if (request.url != pod_identity_path) return std::nullopt;
  if (header(request.headers, "Authorization") != identity_token)
    return HttpResponse{.status = 401};
  return session_for(account, "pod");
}

}  // namespace tenon::sandbox
