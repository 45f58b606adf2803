#pragma once

#include "sandbox/nodes/boot.hpp"
#include "sandbox/nodes/pods.hpp"
#include "sandbox/openshift/enrolment.hpp"

namespace tenon::sandbox {

// Six times a real kubelet's, so that thousands of nodes leave a small machine time for other
// work. kube-controller-manager's patience is stretched to match.
inline constexpr Duration heartbeat_interval = 1min;

// The kubelet of every instance in the account, and the part of AWS's cloud controller that
// removes the Node of an instance that is gone.
class Kubelets {
 public:
  Kubelets(Account& account, kube::Client& client, HttpClient& http);
  ~Kubelets();

 private:
  struct Kubelet {
    BootedNode node;
    std::string address;
    std::string uid;                                // Of the Node, once it is registered.
    std::optional<Enrolment::Applicant> applicant;  // On OpenShift, until it has asked to serve.
    bool has_lease = false;
    bool status_due = false;
    bool reported_down = false;
  };

  void on_instance(Instance& instance);
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<>> register_node(Kubelet& kubelet);
  Task<Result<>> renew_lease(Kubelet& kubelet);
  Task<Result<>> post_status(const Kubelet& kubelet, bool up);
  [[nodiscard]] json::Object status_of(const Kubelet& kubelet, bool up) const;

  Account& account_;
  kube::Client& client_;
  Enrolment enrolment_;
  ById<Kubelet> kubelets_;  // By instance.
  PodRunner pods_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::sandbox
