#include "sandbox/openshift/ignition.hpp"

#include "api/labels.hpp"
#include "base/text.hpp"

namespace tenon::sandbox {
namespace {

constexpr std::string_view ignition_authority = "data:text/plain;base64,ZXhhbXBsZS1jYQ==";

struct Pointer {
  std::string url;
  api::Labels headers;
  bool trusts_server = false;
};

Pointer read_pointer(Field root) {
  const Field ignition = root["ignition"].required();
  if (!ignition["version"].view().starts_with("3.")) ignition["version"].reject("must be 3.x");
  const std::vector<Field> merges = ignition["config"]["merge"].items();
  if (merges.size() != 1) ignition["config"].reject("must merge one remote config");
  Pointer pointer{merges.front()["source"].string()};
  for (const Field& each : merges.front()["httpHeaders"].items()) {
    api::put(pointer.headers, each["name"].view(), each["value"].view());
  }
  for (const Field& each : ignition["security"]["tls"]["certificateAuthorities"].items()) {
    pointer.trusts_server |= each["source"].view() == ignition_authority;
  }
  return pointer;
}

json::Array only(json::Object item) {
  json::Array list;
  list.push_back(std::move(item));
  return list;
}

}  // namespace

std::string_view IgnitionServer::url() const {
  return hosted_ ? "https://ignition.demo.example.com/ignition"
                 : "https://api-int.demo.example.com:22623/config/worker";
}

std::string IgnitionServer::pointer(std::string_view config_hash,
                                    std::string_view node_pool) const {
  json::Object merge{{"source", url()}};
  if (hosted_) {
    const auto entry = [](std::string_view name, std::string_view value) {
      return json::Object{{"name", name}, {"value", value}};
    };
    merge["httpHeaders"] =
        json::Array{entry("Authorization", "Bearer " + token_), entry("NodePool", node_pool),
                    entry("TargetConfigVersionHash", config_hash)};
  }
  const json::Object tls{{"certificateAuthorities", only({{"source", ignition_authority}})}};
  const json::Object ignition{{"version", "3.2.0"},
                              {"config", json::Object{{"merge", only(std::move(merge))}}},
                              {"security", json::Object{{"tls", tls}}}};
  return json::text(json::Object{{"ignition", ignition}});
}

void IgnitionServer::publish(std::string config_hash, std::string kubelet) {
  kubelets_[std::move(config_hash)] = std::move(kubelet);
}

void IgnitionServer::rotate(std::string_view secret) {
  old_token_ = std::exchange(token_, base64_encode(secret));
  if (on_rotation) on_rotation();
}

Result<std::string> IgnitionServer::fetch(std::string_view user_data) const {
  const Result<Pointer> pointer = read_json(user_data, read_pointer);
  if (!pointer) return fail("user data: not an Ignition config", pointer.error());
  if (pointer->url != url()) {
    return fail(ErrorKind::unreachable, "Ignition: nothing answers at {:?}; the server is {}",
                pointer->url, url());
  }
  if (!pointer->trusts_server) {
    return fail(ErrorKind::denied, "Ignition: the server's certificate authority is not trusted");
  }
  if (!hosted_) return "{}";
  const std::string_view bearer = api::value_of(pointer->headers, "Authorization");
  if (bearer != "Bearer " + token_ && bearer != "Bearer " + old_token_) {
    return fail(ErrorKind::denied, "Ignition: the token is unknown or has expired");
  }
  const auto found = kubelets_.find(api::value_of(pointer->headers, "TargetConfigVersionHash"));
  if (found != kubelets_.end()) return found->second;
  return fail(ErrorKind::not_found, "Ignition: no configuration has that TargetConfigVersionHash");
}

}  // namespace tenon::sandbox
