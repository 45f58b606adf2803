#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "aws/offline_catalog.hpp"
#include "cli/plan/notes.hpp"
#include "control/cloud.hpp"
#include "control/cluster.hpp"

namespace tenon::cli {

// AWS as far as Kubernetes has it on record: each class's status, and the built-in catalogue. It
// needs no credentials, and refuses whatever would.
class StoredCloud final : public control::Cloud {
 public:
  using CatalogPtr = std::shared_ptr<const api::Catalog>;

  StoredCloud(kube::Client& client, const control::Cluster& cluster, aws::OfflineOptions options);

  [[nodiscard]] aws::ClassPtr node_class(std::string_view name) const {
    return classes_.named(name);
  }
  // What a default class could launch.
  [[nodiscard]] CatalogPtr default_catalog();
  // Forgets the catalogues that the cluster has outgrown.
  void refresh();
  // Says where the prices are from, and which are missing.
  void add_notes(Notes& notes) const;

  void start() override { classes_.start(); }
  [[nodiscard]] std::optional<Error> problem() const override { return classes_.problem(); }
  [[nodiscard]] bool serves(const api::NodeClassRef& ref) const override;
  [[nodiscard]] std::string_view node_class_label() const override;
  [[nodiscard]] std::vector<control::NodeClass> node_classes() const override;
  [[nodiscard]] Result<CatalogPtr> catalog(const api::NodeClassRef& ref) override;
  void on_change(std::function<void()> listener) override;
  Task<Result<std::optional<control::Drift>>> drift(api::ClaimPtr claim) override;

  void lead() override {}
  Task<Result<control::Launched>> launch(api::ClaimPtr claim) override;
  Task<Result<control::Termination>> terminate(std::string provider_id) override;
  Task<Result<bool>> exists(std::string provider_id) override;
  Task<Result<std::vector<control::Instance>>> list() override;
  [[nodiscard]] std::span<const control::RepairPolicy> repair_policies() const override {
    return {};
  }

 private:
  struct Built {
    aws::ClassPtr node_class;
    CatalogPtr catalog;
  };

  [[nodiscard]] const aws::OfflineCatalog& offline();
  [[nodiscard]] std::vector<api::ClaimPtr> launched_from(std::string_view class_name) const;
  void list_as_bought(const api::NodeClaim& claim, api::Catalog& catalog);

  const control::Cluster& cluster_;
  aws::OfflineOptions options_;
  kube::Informer<aws::NodeClass> classes_;
  std::optional<aws::OfflineCatalog> offline_;
  std::map<std::string, Built> by_class_;
  CatalogPtr default_catalog_;
  std::set<std::string> unpriced_;
};

}  // namespace tenon::cli
