#include "openshift/objects.hpp"

#include "api/keys.hpp"

namespace tenon::openshift {

json::Object object_of(Field field) {
  json::Object object;
  for (const auto& [key, value] : field.members()) object[key] = value.value();
  return object;
}

Task<Result<>> apply_object(kube::Client& client, std::string path, std::string object,
                            bool force) {
  kube::Client::Request request{
      .method = "PATCH",
      .path = fmt::format("{}?fieldManager={}&force={}", path, api::field_manager, force),
      .body = std::move(object),
      .content_type = "application/apply-patch+yaml"};
  const auto applied = co_await client.send(std::move(request));
  co_return applied.transform([](const std::string&) {});
}

}  // namespace tenon::openshift
