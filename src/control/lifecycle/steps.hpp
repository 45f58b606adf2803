#pragma once

#include "control/context.hpp"
#include "control/pools/health.hpp"
#include "control/provision/steering.hpp"
#include "kube/work_queue.hpp"

// The steps of a NodeClaim's life. Each is safe to repeat, and resumes from what the API holds.
// Those that give a claim give its newest version, whether or not the step is complete.
namespace tenon::control {

// Gets an instance for the claim, or deletes a claim that can have none.
Task<Result<api::ClaimPtr>> launch(Context& context, api::ClaimPtr claim);

// Says that the instance has no Node yet.
void await_node(api::ConditionEditor& conditions);

// Hands the claim's labels and taints to its Node, and opens the Node to pods.
Task<Result<api::ClaimPtr>> register_node(Context& context, Steering& steering,
                                          api::ClaimPtr claim);

// Takes the `unregistered` taint off a Node that was given it after it had registered.
Task<Result<api::ClaimPtr>> lift_late_taint(Context& context, api::ClaimPtr claim);

// Marks the Node as initialised once it is ready for the pods that it was launched for.
Task<Result<api::ClaimPtr>> initialize(Context& context, api::ClaimPtr claim);

// Warns if the node turned out much smaller than the claim expected.
Task<Result<api::ClaimPtr>> check_consistency(Context& context, api::ClaimPtr claim);

// Deletes a claim that has not launched or registered in time, or that has expired.
Task<Result<kube::Next>> enforce_deadlines(Context& context, PoolHealth& health,
                                           api::ClaimPtr claim);

// For a deleting claim: removes its Node, then its instance, then its finalizer.
Task<Result<kube::Next>> finalize(Context& context, api::ClaimPtr claim);

// Counts and logs a claim that has gone.
void record_termination(Context& context, const api::NodeClaim& claim);

// Asks the cloud to terminate the claim's instance, and records that on the claim.
Task<Result<Termination>> terminate_instance(Context& context, api::ClaimPtr claim);

inline constexpr Duration instance_poll = 5s;

}  // namespace tenon::control
