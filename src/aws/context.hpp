#pragma once

#include <functional>
#include <string>

#include "aws/client.hpp"
#include "aws/node_class.hpp"
#include "aws/settings.hpp"
#include "control/services.hpp"
#include "kube/informer.hpp"

namespace tenon::aws {

// What every part of the provider works with. It outlives them.
struct Context : control::Services {
  Context(const control::Services& services, Settings chosen, HttpClient& http, std::string region,
          Transport transport);

  // Null if it is missing or being deleted.
  [[nodiscard]] ClassPtr live_class(std::string_view name) const;
  // A copy, which stays good while a task waits, of the claims that are this provider's.
  [[nodiscard]] std::vector<api::ClaimPtr> own_claims() const;
  // The class's tags, and those that mark a resource as this cluster's and this class's.
  [[nodiscard]] api::Labels tags_for(const NodeClass& node_class) const;
  // Base64, as nodes are given it.
  [[nodiscard]] std::string ca_bundle() const;

  Settings settings;
  Client aws;
  kube::Informer<NodeClass> classes;
  api::Labels advice;  // By condition; see `Provider::advise`.
};

// Runs `step` now and then after each `interval`. A failure is logged when it first appears, and is
// retried with a back-off; a call that a policy forbids is retried ever more rarely.
Task<> repeat(Loop& loop, std::string name, Duration interval,
              std::function<Task<Result<>>()> step);

// Publishes the event on the claim and on its node.
void announce(Context& context, const api::NodeClaim& claim, const kube::Event& event);

// Deletes the claim because of something that AWS is about to do to its instance.
Task<Result<>> drain(Context& context, api::ClaimPtr claim, std::string reason);

// A merge patch that sets these labels or annotations, whatever else has changed.
[[nodiscard]] kube::Patch metadata_update(std::string_view field, json::Object values);

// The first error among them.
[[nodiscard]] Result<> all_succeeded(const std::vector<Result<>>& results);

template <class T>
[[nodiscard]] Result<> without_value(const Result<T>& result) {
  return result.transform([](const T&) {});
}

}  // namespace tenon::aws
