#pragma once

#include <functional>
#include <memory>

#include <gtest/gtest.h>

#include "aws/keys.hpp"
#include "aws/node_class.hpp"
#include "aws/provider.hpp"
#include "runtime/virtual_loop.hpp"
#include "sandbox/aws/simulator.hpp"
#include "tests/support/api_server.hpp"

namespace tenon::aws {

using sandbox::Fault;
using Trouble = Fault::Kind;
using testing::yaml;

// A class named `default` that suits the simulated account, with `spec` laid over it.
[[nodiscard]] json::Object class_object(std::string_view spec = "{}");
[[nodiscard]] NodeClass class_with(std::string_view spec = "{}");
[[nodiscard]] api::NodeClaim claim_with(std::string_view spec);

// Sets environment variables for as long as it lives. An empty value unsets one.
class Variables {
 public:
  explicit Variables(const api::Labels& values);
  Variables(const Variables&) = delete;
  Variables& operator=(const Variables&) = delete;
  ~Variables();

 private:
  api::Labels earlier_;
};

[[nodiscard]] ::testing::AssertionResult has(std::string_view text, std::string_view part);

// The provider between a simulated AWS and a model API server, on virtual time. The test plays the
// part of the claims' reconciler.
class Rig : private HttpClient {
 public:
  // A small catalogue unless `options` has another, which keeps the tests quick.
  explicit Rig(sandbox::AccountOptions options = small_account());
  ~Rig() override;
  [[nodiscard]] static sandbox::AccountOptions small_account();

  // Starts a provider with `settings`; any that runs is stopped dead first.
  void start();
  void crash();
  [[nodiscard]] Provider& cloud();
  [[nodiscard]] control::Services& services();

  // Creates the class and a pool for it, starts a provider, and gives them time to settle.
  Rig& with_class(std::string_view spec = "{}");
  void edit_class(std::string_view spec);
  [[nodiscard]] ClassPtr node_class() const;
  [[nodiscard]] api::Condition condition(std::string_view type) const;
  [[nodiscard]] bool ready() const;
  [[nodiscard]] std::shared_ptr<const api::Catalog> catalog();

  // `requirements` is a YAML map from a well-known key's last part to its values.
  std::string add_claim(std::string_view requirements = m5_on_demand,
                        std::string_view requests = "{}");
  [[nodiscard]] api::ClaimPtr claim(const std::string& name) const;
  // Launches, and on success writes the claim's status.
  Task<Result<control::Launched>> launch_and_record(std::string name);
  Result<control::Launched> launch(const std::string& name) {
    return loop.run(launch_and_record(name));
  }
  // Retries as the reconciler would, for five minutes.
  Task<Result<control::Launched>> launch_patiently(std::string name);
  // A new claim, launched.
  api::ClaimPtr launched(std::string_view requirements = m5_on_demand,
                         std::string_view requests = "{}");
  void register_node(const api::NodeClaim& claim, std::string_view status);

  [[nodiscard]] sandbox::Account& account() { return aws.account(); }
  [[nodiscard]] sandbox::Instance& instance_of(const api::NodeClaim& claim);
  [[nodiscard]] std::int64_t live_instances();
  void fault(Fault fault) { aws.faults().add(std::move(fault)); }
  [[nodiscard]] std::string events(std::string_view reason) const;
  [[nodiscard]] std::string metrics() const;

  static constexpr std::string_view m5_on_demand =
      "{instance-type: [m5.large], capacity-type: [on-demand]}";

  VirtualLoop loop;
  testing::ApiServer api{loop};
  sandbox::Simulator aws;
  Settings settings{.cluster_name = "demo", .eks_control_plane = true};
  // Answers in AWS's place, if it returns a reply.
  std::function<std::optional<HttpResponse>(const HttpRequest&)> intercept;
  // The body of the last request that starts with `Action=<key>`.
  std::map<std::string, std::string, std::less<>> last_sent;

 private:
  struct Process;
  Task<Result<HttpResponse>> send(HttpRequest request) override;

  Variables variables_;
  sandbox::InProcessClient link_{aws};
  std::uint64_t starts_ = 0;
  int claims_ = 0;
  std::unique_ptr<Process> process_;
};

}  // namespace tenon::aws
