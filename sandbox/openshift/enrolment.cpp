#include "sandbox/openshift/enrolment.hpp"

#include "base/text.hpp"
#include "sandbox/host/admin.hpp"

namespace tenon::sandbox {
namespace {

constexpr api::Kind request_kind{"certificates.k8s.io/v1", "CertificateSigningRequest",
                                 "certificatesigningrequests"};

// Gives the request's name.
Task<Result<std::string>> file_request(kube::Client& client, std::string pem, bool serving) {
  const json::Array usages{"digital signature", serving ? "server auth" : "client auth"};
  const json::Object spec{{"request", base64_encode(pem)},
                          {"signerName", serving ? "kubernetes.io/kubelet-serving"
                                                 : "kubernetes.io/kube-apiserver-client-kubelet"},
                          {"usages", usages}};
  json::Object object{{"metadata", json::Object{{"generateName", "csr-"}}}, {"spec", spec}};
  const auto reply = co_await client.create(request_kind, "", std::move(object));
  co_return reply.and_then([](const std::string& text) {
    return read_json(text, [](Field root) { return root["metadata"]["name"].string(); });
  });
}

}  // namespace

kube::Config Enrolment::anonymous_config() const {
  return {.server = admin_.config().server, .transport = {.ca = admin_.config().transport.ca}};
}

Task<Result<>> Enrolment::become_bootstrapper() {
  const api::ObjectKey account{"openshift-machine-config-operator", "node-bootstrapper"};
  const Result<std::string> token = co_await token_for(admin_, account);
  if (!token) co_return std::unexpected(token.error());
  if (bootstrapper_) co_return {};  // Another kubelet was quicker.
  kube::Config config = anonymous_config();
  config.token = *token;
  bootstrapper_ = std::make_unique<kube::Client>(admin_.loop(), http_, std::move(config));
  co_return {};
}

Task<Result<>> Enrolment::sign_in(Applicant& applicant, std::string node_name) {
  if (!bootstrapper_) {
    if (const Result<> became = co_await become_bootstrapper(); !became) co_return became;
  }
  if (applicant.request_name.empty()) {
    // It keeps its key if it has to ask again.
    if (applicant.client.key.empty()) {
      applicant.client = make_request("system:node:" + node_name, "system:nodes");
    }
    const auto filed = co_await file_request(*bootstrapper_, applicant.client.pem, false);
    co_return filed.transform([&](const std::string& name) { applicant.request_name = name; });
  }
  const api::ObjectKey key{.name = applicant.request_name};
  const auto reply = co_await bootstrapper_->get(request_kind, key);
  if (failed_with(reply, ErrorKind::not_found)) applicant.request_name.clear();
  if (!reply) co_return std::unexpected(reply.error());
  co_return read_json(*reply, [&](Field root) {
    const Field certificate = root["status"]["certificate"];
    if (!certificate) return;
    kube::Config config = anonymous_config();
    config.transport.client_certificate = base64_decode(certificate.view()).value_or("");
    config.transport.client_key = applicant.client.key;
    applicant.as_node = std::make_unique<kube::Client>(admin_.loop(), http_, std::move(config));
  });
}

Task<Result<>> Enrolment::ask_to_serve(Applicant& applicant, std::string node_name,
                                       std::string address) {
  const CertificateRequest request = make_request("system:node:" + node_name, "system:nodes",
                                                  fmt::format("DNS:{},IP:{}", node_name, address));
  const auto filed = co_await file_request(*applicant.as_node, request.pem, true);
  co_return filed.transform([](const std::string&) {});
}

}  // namespace tenon::sandbox
