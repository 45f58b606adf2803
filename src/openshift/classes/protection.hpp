#pragma once

#include "control/services.hpp"
#include "kube/work_queue.hpp"
#include "openshift/objects.hpp"

namespace tenon::openshift {

inline constexpr api::Kind policy_kind{"admissionregistration.k8s.io/v1",
                                       "ValidatingAdmissionPolicy", "validatingadmissionpolicies"};
inline constexpr api::Kind binding_kind{"admissionregistration.k8s.io/v1",
                                        "ValidatingAdmissionPolicyBinding",
                                        "validatingadmissionpolicybindings"};

// Keeps the admission policy that refuses changes to generated EC2NodeClasses, which the next
// synchronisation would silently undo.
class Protection {
 public:
  // With `every_class`, none can be written by hand either.
  Protection(control::Services& services, bool every_class);

 private:
  Task<Result<kube::Next>> reconcile();
  template <class T>
  Task<Result<>> keep(kube::Informer<T>& informer, api::ObjectKey key, json::Object spec);

  control::Services& services_;
  bool every_class_;
  std::string own_user_;
  kube::Informer<Plain<policy_kind>> policies_;
  kube::Informer<Plain<binding_kind>> bindings_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::openshift
