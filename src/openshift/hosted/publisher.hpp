#pragma once

#include "control/services.hpp"
#include "kube/work_queue.hpp"
#include "openshift/classes/node_class.hpp"
#include "openshift/hosted/control_plane.hpp"
#include "openshift/objects.hpp"

namespace tenon::openshift {

inline constexpr api::Kind config_map_kind{"v1", "ConfigMap", "configmaps"};

// Tells the management cluster what it needs to know: the kubelet settings for the boot data, the
// subnets for private links, and the counts for billing.
class Publisher {
 public:
  Publisher(control::Services& services, Management& management,
            kube::Informer<NodeClass>& classes);

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey topic);
  Task<Result<>> publish_kubelets();
  Task<Result<>> publish_subnets(ControlPlanePtr plane);
  Task<Result<>> publish_counts(ControlPlanePtr plane);
  Task<Result<>> put(std::string name, json::Object metadata, json::Object data);
  Task<Result<>> withdraw(std::string name);

  control::Services& services_;
  Management& management_;
  kube::Informer<NodeClass>& classes_;
  kube::Informer<Plain<config_map_kind>> maps_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::openshift
