#pragma once

#include "kube/informer.hpp"
#include "kube/work_queue.hpp"
#include "sandbox/aws/account.hpp"

// The parts of OpenShift that answer to what Tenon or its chart writes.
namespace tenon::sandbox {

// HyperShift's producer of boot data. Each OpenshiftEC2NodeClass gets a user-data secret and a
// token secret for its version and for the kubelet settings that were published for it.
class BootDataProducer {
 public:
  BootDataProducer(Account& account, kube::Client& guest, kube::Client& management);
  ~BootDataProducer();

 private:
  struct NodeClass {
    static constexpr api::Kind kind{"karpenter.hypershift.openshift.io/v1", "OpenshiftEC2NodeClass",
                                    "openshiftec2nodeclasses"};
    api::Metadata meta;
    std::string version;
    bool has_kubelet = false;
  };
  struct ConfigMap {
    static constexpr api::Kind kind{"v1", "ConfigMap", "configmaps"};
    api::Metadata meta;
    std::string config;
  };
  struct Release {
    std::string class_name;
    std::string version;
    std::int64_t minor = 0;
    std::string hash;
    std::string token;  // The one that its secrets hold.
  };

  Task<Result<kube::Next>> reconcile();
  [[nodiscard]] std::string render(const NodeClass& node_class);
  Task<Result<>> write_secrets(Release release);

  Account& account_;
  kube::Client& management_;
  std::string ns_;
  ById<Release> releases_;
  kube::Informer<NodeClass> classes_;
  kube::Informer<ConfigMap> maps_;
  kube::WorkQueue queue_;
};

// The cloud credential operator in mint mode: each CredentialsRequest gets the controller's keys.
class CredentialMinter {
 public:
  explicit CredentialMinter(kube::Client& client);

 private:
  struct Request {
    static constexpr api::Kind kind{"cloudcredential.openshift.io/v1", "CredentialsRequest",
                                    "credentialsrequests"};
    api::Metadata meta;
    api::ObjectKey secret;
  };

  Task<Result<kube::Next>> reconcile(api::ObjectKey key);

  kube::Client& client_;
  kube::Informer<Request> requests_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::sandbox
