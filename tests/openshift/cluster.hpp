#pragma once

#include "openshift/classes/node_class.hpp"
#include "openshift/hosted/control_plane.hpp"
#include "openshift/support.hpp"
#include "sandbox/openshift/operators.hpp"
#include "tests/aws/rig.hpp"

namespace tenon::openshift {

using aws::has;
using sandbox::Flavor;
using testing::yaml;

// A simulated OpenShift cluster named `demo`, with the provider and OpenShift's reconcilers, on
// virtual time.
class TestCluster : public aws::Rig {
 public:
  explicit TestCluster(Flavor flavor, std::string_view iam_policy = {});
  ~TestCluster() override;

  // Starts a controller, and gives it time to settle.
  TestCluster& run();
  // These create or patch the OpenshiftEC2NodeClass, and wait as well.
  void write_class(const std::string& name, std::string_view object);
  void add_pool();

  // The value at a JSON pointer, as JSON text but for a string's quotes; empty if there is none.
  [[nodiscard]] std::string of_class(const std::string& name, std::string_view pointer) const;
  [[nodiscard]] std::string of_generated(const std::string& name, std::string_view pointer) const;
  [[nodiscard]] std::string of_management(const api::Kind& kind, const std::string& name,
                                          std::string_view pointer) const;
  // `False ResolutionFailed: the message`
  [[nodiscard]] std::string condition_of(const std::string& name, std::string_view type) const;

  static constexpr const char* ns = "clusters-demo";
  testing::ApiServer management{loop};
  Settings openshift_settings;

 private:
  struct Router final : tenon::HttpClient {
    explicit Router(TestCluster& owner) : cluster(owner) {}
    Task<Result<HttpResponse>> send(HttpRequest request) override;
    TestCluster& cluster;
  };

  void install(kube::Client& server, const std::string& stream);

  Router router_{*this};
  kube::Client guest_admin_{loop, router_, {.server = "https://model"}};
  kube::Client management_admin_{loop, router_, {.server = "https://management"}};
  std::optional<sandbox::BootDataProducer> producer_;
  std::unique_ptr<Support> support_;
};

}  // namespace tenon::openshift
