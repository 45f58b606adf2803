#pragma once

#include <string>

#include "control/context.hpp"
#include "control/fleet.hpp"
#include "engine/plan.hpp"

namespace tenon::control {

// The NodeClaim object for a planned node.
[[nodiscard]] json::Object claim_object(const api::NodePool& pool, const engine::NewNode& node,
                                        const std::string& name);

// `<pool>-<5 characters>`, and not in use.
[[nodiscard]] std::string new_claim_name(Context& context, const api::NodePool& pool);

// Why nodes that were planned with `planned` may no longer be created, if that is so: the pool has
// changed since, or others have used up its limits. `usage` is the pool's usage now.
[[nodiscard]] std::optional<std::string> outdated(const Context& context,
                                                  const engine::Pool& planned,
                                                  const api::Resources& usage);

// For a pool that can launch nothing at all.
[[nodiscard]] kube::Event no_compatible_types();

// `reason` is a metric's label: `provisioned`, `drifted` or `underutilized`.
Task<Result<api::ClaimPtr>> create_claim(Context& context, api::PoolPtr pool, engine::NewNode node,
                                         std::string name, std::string reason);

// The pools' usage, for `outdated`. A claim that is being created fills its pool's limits, so that
// two plans never spend the same room.
[[nodiscard]] UsageByPool usage_with_expected(const Context& context, Fleet& fleet);

}  // namespace tenon::control
