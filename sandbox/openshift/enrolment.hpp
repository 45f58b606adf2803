#pragma once

#include <memory>

#include "kube/client.hpp"
#include "sandbox/host/certificates.hpp"

namespace tenon::sandbox {

// How an OpenShift kubelet gets its certificates: it asks as the node bootstrapper, waits for
// approval, and then asks for a serving certificate as itself.
class Enrolment {
 public:
  struct Applicant {
    CertificateRequest client;
    std::string request_name;
    std::unique_ptr<kube::Client> as_node;  // Once it has its client certificate.
  };

  Enrolment(kube::Client& admin, HttpClient& http) : admin_(admin), http_(http) {}

  // Takes the next step towards `as_node`.
  Task<Result<>> sign_in(Applicant& applicant, std::string node_name);
  Task<Result<>> ask_to_serve(Applicant& applicant, std::string node_name, std::string address);

 private:
  Task<Result<>> become_bootstrapper();
  [[nodiscard]] kube::Config anonymous_config() const;

  kube::Client& admin_;
  HttpClient& http_;
  std::unique_ptr<kube::Client> bootstrapper_;
};

}  // namespace tenon::sandbox
