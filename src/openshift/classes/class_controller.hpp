#pragma once

#include "control/services.hpp"
#include "kube/work_queue.hpp"
#include "openshift/classes/source.hpp"

namespace tenon::openshift {

// Keeps an EC2NodeClass for each OpenshiftEC2NodeClass, and keeps the class `default`.
class ClassController {
 public:
  ClassController(control::Services& services, kube::Informer<NodeClass>& classes, Source& source);

 private:
  Task<Result<kube::Next>> reconcile(api::ObjectKey key);
  Task<Result<>> keep_default(json::Object spec);
  Task<Result<>> synchronize(ClassPtr node_class);
  Task<Result<GeneratedPtr>> write_generated(ClassPtr node_class, Supply supply);
  Task<Result<>> write_status(ClassPtr node_class, json::Object status);
  Task<Result<>> finalize(ClassPtr node_class);
  [[nodiscard]] std::string describe_users(const std::string& class_name) const;

  control::Services& services_;
  kube::Informer<NodeClass>& classes_;
  Source& source_;
  kube::Informer<GeneratedClass> generated_;
  kube::WorkQueue queue_;
};

}  // namespace tenon::openshift
