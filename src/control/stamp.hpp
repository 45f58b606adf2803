#pragma once

#include <string>
#include <vector>

#include "control/services.hpp"

namespace tenon::control {

// The two annotations by which a claim remembers the pool or class that it was launched from.
struct Stamp {
  std::string_view hash_key;
  std::string_view version_key;
  std::string hash;
  std::string version;

  [[nodiscard]] bool has_version_of(const api::Metadata& meta) const;
  [[nodiscard]] bool is_on(const api::Metadata& meta) const;
  // Hashes of different versions cannot be compared, and so never differ.
  [[nodiscard]] bool differs(const api::Metadata& claim) const;
  void put_on(api::Labels& annotations) const;
  // It is refused if `meta` is stale.
  [[nodiscard]] kube::Patch patch(const api::Metadata& meta) const;
};

// A hash that leaves out fields of a newer Karpenter gets a version of its own. Under Karpenter's
// version, the different value would replace every node at a take-over and again at a roll-back.
[[nodiscard]] std::string stamp_version(std::string_view karpenters,
                                        const std::vector<std::string>& unhashed_fields);
[[nodiscard]] kube::Event unknown_fields_event(const std::vector<std::string>& fields);

[[nodiscard]] Stamp pool_stamp(const api::NodePool& pool);

// At a change of version, takes the claims to be current unless they are known to have drifted.
Task<Result<>> restamp_claims(Cluster& cluster, std::vector<api::ClaimPtr> claims, Stamp stamp);

// Keeps the stamp current on a pool or a class. Its claims come first, so that a crash repeats
// their turn.
template <class T>
Task<Result<std::shared_ptr<const T>>> keep_stamped(Services& services, kube::Informer<T>& informer,
                                                    std::shared_ptr<const T> object, Stamp stamp,
                                                    std::vector<api::ClaimPtr> claims) {
  if (!object->unhashed_fields.empty()) {
    services.events.publish(*object, unknown_fields_event(object->unhashed_fields));
  }
  if (stamp.is_on(object->meta)) co_return object;
  if (!stamp.has_version_of(object->meta)) {
    const Result<> done = co_await restamp_claims(services.cluster, std::move(claims), stamp);
    if (!done) co_return std::unexpected(done.error());
  }
  co_return co_await informer.patch(object->meta.key(), stamp.patch(object->meta));
}

}  // namespace tenon::control
