#include "sandbox/host/admin.hpp"

#include "base/text.hpp"

namespace tenon::sandbox {

Task<Result<std::string>> token_for(kube::Client& admin, api::ObjectKey account) {
  kube::Client::Request request{
      .method = "POST",
      .path = kube::path_of({"v1", "ServiceAccount", "serviceaccounts"}, account) + "/token",
      .body = R"({"spec": {"expirationSeconds": 31536000}})"};
  const auto reply = co_await admin.send(std::move(request));
  co_return reply.and_then([](const std::string& text) {
    return read_json(text, [](Field root) { return root["status"]["token"].required().string(); });
  });
}

std::string path_of_manifest(const std::string& json) {
  const auto path_of = [](Field object) {
    std::string plural = lower_case(object["kind"].view()) + "s";
    if (plural.ends_with("policys")) plural.replace(plural.size() - 2, 2, "ies");
    return kube::path_of(
        {object["apiVersion"].view(), object["kind"].view(), plural},
        {object["metadata"]["namespace"].string(), object["metadata"]["name"].string()});
  };
  return read_json(json, path_of).value();
}

Task<Result<>> apply_manifest(kube::Client& admin, std::string json) {
  std::vector paths{path_of_manifest(json)};
  if (read_json(json, [](Field object) { return static_cast<bool>(object["status"]); }).value()) {
    paths.push_back(paths.front() + "/status");
  }
  for (const std::string& path : paths) {
    kube::Client::Request request{.method = "PATCH",
                                  .path = path + "?fieldManager=tenon-sandbox&force=true",
                                  .body = json,
                                  .content_type = "application/apply-patch+yaml"};
    const auto applied = co_await admin.send(std::move(request));
    if (!applied) co_return fail("installing " + path, applied.error());
  }
  co_return {};
}

}  // namespace tenon::sandbox
