#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "control/cloud.hpp"
#include "tests/support/api_server.hpp"

namespace tenon::testing {

struct ModelType {
  std::string name;
  std::int64_t cpus;
  std::int64_t memory_gib;
  double on_demand;
  double spot = 0;  // Zero if it is not sold as Spot.
};

// A cloud with one node class, `default`, in zones `a`, `b` and `c`. Allocatable equals capacity.
// Its instances boot and register a Node. It outlives the controllers that use it.
class ModelCloud final : public control::Cloud {
 public:
  ModelCloud(Loop& loop, ApiServer& api);

  void sell(std::vector<ModelType> types);
  // Launches of this type fail, and only then is it marked unavailable.
  void sell_out(const std::string& type) { sold_out_.insert(type); }
  // An instance that no claim asked for. Gives its provider ID.
  std::string launch_stray(std::string pool);
  // The instance dies behind the controller's back, and its Node stops being Ready.
  void lose(const std::string& provider_id);
  void forget_listeners() { listeners_.clear(); }
  void notify() const;

  Duration boot_time = 20s;
  bool joins = true;                    // Whether new instances ever register.
  std::optional<Error> outage;          // Every call fails with this.
  std::optional<Error> launch_failure;  // Every launch fails with this.
  std::map<std::string, control::Drift> drift_by_claim;
  std::map<std::string, control::Instance> instances;  // By provider ID. Not the terminated ones.
  int launches = 0;

  void start() override {}
  void lead() override {}
  [[nodiscard]] std::optional<Error> problem() const override { return std::nullopt; }
  [[nodiscard]] bool serves(const api::NodeClassRef& ref) const override;
  [[nodiscard]] std::string_view node_class_label() const override;
  [[nodiscard]] std::vector<control::NodeClass> node_classes() const override;
  [[nodiscard]] Result<std::shared_ptr<const api::Catalog>> catalog(
      const api::NodeClassRef& ref) override;
  void on_change(std::function<void()> listener) override {
    listeners_.push_back(std::move(listener));
  }
  Task<Result<control::Launched>> launch(api::ClaimPtr claim) override;
  Task<Result<control::Termination>> terminate(std::string provider_id) override;
  Task<Result<bool>> exists(std::string provider_id) override;
  Task<Result<std::vector<control::Instance>>> list() override;
  Task<Result<std::optional<control::Drift>>> drift(api::ClaimPtr claim) override;
  [[nodiscard]] std::span<const control::RepairPolicy> repair_policies() const override;

 private:
  void publish_catalog();
  Task<> boot(control::Launched launched, std::vector<api::Taint> taints);
  Task<> shut_down(std::string provider_id);

  Loop& loop_;
  ApiServer& api_;
  std::vector<ModelType> types_;
  std::set<std::string> sold_out_;
  std::set<std::string> unavailable_;
  std::shared_ptr<const api::Catalog> catalog_;
  std::map<std::string, control::Launched> launched_by_claim_uid_;
  std::vector<std::function<void()>> listeners_;
  Scope scope_;
};

}  // namespace tenon::testing
