#pragma once

#include <set>

#include "aws/provider.hpp"
#include "kube/work_queue.hpp"
#include "openshift/certificates/rules.hpp"

namespace tenon::openshift {

// Approves the certificate requests of the nodes that Tenon launched, which OpenShift's own
// approver does not know. It denies none. All open requests are judged together, so that a wave of
// nodes costs one question to EC2.
class Approver {
 public:
  Approver(control::Services& services, aws::Provider& provider, std::string_view domains);

 private:
  Task<Result<kube::Next>> reconcile();
  [[nodiscard]] bool flooded(const std::vector<RequestPtr>& open);
  Task<Result<std::vector<Candidate>>> look_up(std::set<std::string> node_names);
  Task<Result<>> approve(RequestPtr request, api::ClaimPtr claim);
  void explain(const SigningRequest& request, const api::NodeClaim& claim, const Error& why);

  control::Services& services_;
  aws::Provider& provider_;
  std::vector<std::string> domains_;
  bool flooded_ = false;
  std::map<std::string, std::string> explained_;  // The last reason, by the name of the request.
  kube::Informer<SigningRequest> requests_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::openshift
