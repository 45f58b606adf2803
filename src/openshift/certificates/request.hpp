#pragma once

#include <memory>
#include <string>
#include <vector>

#include "api/metadata.hpp"

namespace tenon::openshift {

inline constexpr std::string_view client_signer = "kubernetes.io/kube-apiserver-client-kubelet";
inline constexpr std::string_view serving_signer = "kubernetes.io/kubelet-serving";

// What a PKCS #10 request asks to have certified.
struct Subject {
  std::string common_name;
  std::vector<std::string> organizations;
  std::vector<std::string> dns_names;
  std::vector<std::string> addresses;  // In their canonical spelling.
  bool has_other_names = false;        // E-mail addresses, URIs and the like.
  std::string key_digest;
};

// Fails unless the request is signed with the key that it holds.
[[nodiscard]] Result<Subject> read_subject(std::string_view pem);

// An IP address as `Subject` spells it. Any other text is left as it is.
[[nodiscard]] std::string canonical_address(const std::string& text);

struct SigningRequest {
  static constexpr api::Kind kind{"certificates.k8s.io/v1", "CertificateSigningRequest",
                                  "certificatesigningrequests"};

  api::Metadata meta;
  // It is for one of the kubelet's signers, and nobody has decided it. Only then is the rest read.
  bool open = false;
  bool serving = false;
  // These two are the API server's word; all else is the requester's.
  std::string user;
  std::vector<std::string> groups;
  std::vector<std::string> usages;
  Result<Subject> subject;
};

using RequestPtr = std::shared_ptr<const SigningRequest>;

[[nodiscard]] SigningRequest read_signing_request(Field object);

}  // namespace tenon::openshift
