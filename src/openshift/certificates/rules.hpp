#pragma once

#include <span>

#include "api/node_claim.hpp"
#include "aws/instances.hpp"
#include "openshift/certificates/request.hpp"

// Which certificate requests are approved. An instance's names and addresses are EC2's word, never
// the Node's, which the requester writes.
namespace tenon::openshift {

// A claim, and what EC2 has just said of its instance.
struct Candidate {
  api::ClaimPtr claim;
  aws::Instance instance;
  bool ours = false;  // The instance is tagged for this cluster.
};

// The node that a request is about, whether or not it may be. Empty if it names none.
[[nodiscard]] std::string node_named_by(const SigningRequest& request);

// A node's own renewal of its client certificate, which Kubernetes approves.
[[nodiscard]] bool is_client_renewal(const SigningRequest& request);

// The names that an instance's node may have. `domains` are the VPC's custom DHCP domains.
[[nodiscard]] std::vector<std::string> node_names_of(const aws::Instance& instance,
                                                     std::span<const std::string> domains);

// `named` are the candidates that go by the request's node's name. Gives the one that the request
// is for, or why it is left pending; `ErrorKind::not_ready` if it is only early.
[[nodiscard]] Result<const Candidate*> judge(const SigningRequest& request,
                                             std::span<const Candidate* const> named,
                                             bool node_exists,
                                             std::span<const std::string> domains);

}  // namespace tenon::openshift
