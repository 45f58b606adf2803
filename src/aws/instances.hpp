#pragma once

#include <map>
#include <string>
#include <vector>

#include "aws/batcher.hpp"
#include "aws/context.hpp"
#include "aws/stock.hpp"
#include "control/cloud.hpp"

namespace tenon::aws {

struct Instance {
  // `unlisted` is an instance that was launched but that EC2's reads do not show yet.
  enum class State { unlisted, live, terminating, gone };

  std::string id;
  State state = State::unlisted;
  std::string type;
  std::string zone;
  std::string image_id;
  std::string subnet_id;
  api::CapacityType capacity_type = api::CapacityType::on_demand;
  std::string reservation_id;  // Only if it is reserved.
  std::string partition;
  Time launched_at;
  std::vector<std::string> security_groups;  // Sorted.
  api::Labels tags;
  std::string private_name;  // In DNS.
  std::string public_name;
  std::vector<std::string> addresses;  // Of all its interfaces, in both IP versions.
  bool stopped = false;                // Or stopping. Such an instance is still `live`.
  std::string failure;                 // Why EC2 ended it, unless someone asked for that.

  [[nodiscard]] std::string provider_id() const { return fmt::format("aws:///{}/{}", zone, id); }
};

// The instance id in `aws:///<zone>/<id>`; empty if it is no such thing.
[[nodiscard]] std::string_view instance_id_of(std::string_view provider_id);

// Reads and terminates instances, in batches.
class Instances {
 public:
  Instances(Context& context, Stock& stock);

  // Asks EC2. The state is `gone` only on EC2's clear word.
  Task<Result<Instance>> read(std::string provider_id);
  // As the last list or read showed it, if one has.
  Task<Result<Instance>> recall(std::string provider_id);
  // This cluster's instances that are not terminated.
  Task<Result<std::vector<Instance>>> list();
  // In any state. Those that EC2 does not list yet are missing.
  Task<Result<std::vector<Instance>>> launched_with(std::string token);
  Task<Result<control::Termination>> terminate(std::string provider_id);

  void note_launch(const Instance& instance);
  [[nodiscard]] bool is_ours(const Instance& instance) const;
  // Why EC2 ended a claim's instance, with the fix, if a read has shown that it did.
  [[nodiscard]] std::string failure_of(std::string_view provider_id) const;

 private:
  Task<Result<std::vector<Instance>>> describe(Query query, int page_size);
  Task<std::vector<Result<Instance>>> read_many(std::vector<std::string> provider_ids);
  Task<Result<Instance>> settle(std::string provider_id, std::optional<Instance> listed);
  Task<std::vector<Result<>>> terminate_many(std::vector<std::string> ids);
  Task<Result<>> terminate_now(std::vector<std::string> ids);
  [[nodiscard]] bool is_fresh(const std::string& provider_id) const;
  void remember(const Instance& instance);
  void note_failure(const Instance& instance);
  void warn(const Instance& instance, std::string reason, const std::string& message);

  Context& context_;
  Stock& stock_;
  std::map<std::string, Instance, std::less<>> known_;
  std::map<std::string, Instant> missing_since_;
  std::map<std::string, std::string, std::less<>> failures_;  // By provider id.
  Batcher<std::string, Result<Instance>> reads_;
  Batcher<std::string, Result<>> terminations_;
};

}  // namespace tenon::aws
