#pragma once

#include "openshift/classes/source.hpp"
#include "openshift/hosted/control_plane.hpp"

namespace tenon::openshift {

// What Tenon needs of a user-data secret or a token secret. Of any other, nothing is kept.
struct BootSecret {
  static constexpr api::Kind kind{"v1", "Secret", "secrets"};

  api::Metadata meta;
  std::string user_data;
  std::string release_image;
  std::string release_version;
};

// A hosted cluster's nodes boot from secrets that the platform writes beside the control plane.
class BootSecretSource final : public Source {
 public:
  explicit BootSecretSource(Management& management);

  [[nodiscard]] std::optional<Error> problem() const override;
  [[nodiscard]] std::optional<json::Object> default_spec() const override;
  Task<Result<Supply>> supply(ClassPtr node_class, std::string secret_in_use) override;

 private:
  using SecretPtr = std::shared_ptr<const BootSecret>;

  [[nodiscard]] std::vector<SecretPtr> candidates(const NodeClass& node_class) const;
  [[nodiscard]] SecretPtr token_of(const BootSecret& user_data) const;
  [[nodiscard]] std::string awaited(const NodeClass& node_class) const;
  [[nodiscard]] Result<BootData> boot_data(const NodeClass& node_class,
                                           const SecretPtr& secret) const;

  Management& management_;
  kube::Informer<BootSecret> secrets_;
};

}  // namespace tenon::openshift
