#pragma once

#include <string>

#include "base/result.hpp"

namespace tenon::sandbox {

// A new cluster's keys and certificates, as PEM text.
struct Certificates {
  std::string ca;
  std::string ca_key;
  std::string server;  // For 127.0.0.1 and localhost.
  std::string server_key;
  std::string service_account_key;
};

[[nodiscard]] Result<Certificates> make_certificates();

struct CertificateRequest {
  std::string key;
  std::string pem;
};

// For a new key. `alternative_names` is like `DNS:node,IP:127.0.0.1`.
[[nodiscard]] CertificateRequest make_request(const std::string& common_name,
                                              const std::string& organization,
                                              const std::string& alternative_names = {});

// A bearer token that nobody can guess.
[[nodiscard]] std::string make_token();

}  // namespace tenon::sandbox
