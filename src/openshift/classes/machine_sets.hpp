#pragma once

#include "aws/provider.hpp"
#include "kube/informer.hpp"
#include "openshift/classes/source.hpp"

namespace tenon::openshift {

// How a MachineSet launches its machines, in the spelling of an EC2NodeClass.
struct MachineSet {
  static constexpr api::Kind kind{"machine.openshift.io/v1beta1", "MachineSet", "machinesets"};

  api::Metadata meta;
  bool ordinary_workers = false;  // Linux workers, and not in an edge zone.
  std::string problem;            // Why nothing can be derived from it.
  bool arm = false;
  std::string image;
  std::string profile;
  std::string secret;
  json::Array subnet_terms;
  json::Array group_terms;
  json::Array disks;
  api::Labels tags;
};

[[nodiscard]] MachineSet read_machine_set(Field object);

// A standalone cluster's nodes are launched as its worker MachineSets launch theirs.
class MachineSetSource final : public Source {
 public:
  MachineSetSource(kube::Client& client, aws::Provider& provider, std::string cluster_name);

  [[nodiscard]] std::optional<Error> problem() const override;
  [[nodiscard]] std::optional<json::Object> default_spec() const override;
  Task<Result<Supply>> supply(ClassPtr node_class, std::string secret_in_use) override;

 private:
  // The first worker set by name, with the subnets of all, and an image for each architecture.
  struct Workers {
    MachineSet model;
    std::vector<std::string> images;
  };

  [[nodiscard]] Result<Workers> workers() const;
  void advise();

  kube::Client& client_;
  aws::Provider& provider_;
  std::string cluster_name_;
  kube::Informer<MachineSet> sets_;
};

}  // namespace tenon::openshift
