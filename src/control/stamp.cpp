#include "control/stamp.hpp"

#include <fmt/ranges.h>

#include "api/hash.hpp"
#include "api/keys.hpp"

namespace tenon::control {

bool Stamp::has_version_of(const api::Metadata& meta) const {
  return api::value_of(meta.annotations, version_key) == version;
}

bool Stamp::is_on(const api::Metadata& meta) const {
  return has_version_of(meta) && api::value_of(meta.annotations, hash_key) == hash;
}

bool Stamp::differs(const api::Metadata& claim) const {
  return has_version_of(claim) && api::lookup(claim.annotations, hash_key).value_or(hash) != hash;
}

void Stamp::put_on(api::Labels& annotations) const {
  api::put(annotations, hash_key, hash);
  api::put(annotations, version_key, version);
}

kube::Patch Stamp::patch(const api::Metadata& meta) const {
  api::Labels annotations;
  put_on(annotations);
  return kube::metadata_patch(meta, {{"annotations", api::to_json(annotations)}});
}

std::string stamp_version(std::string_view karpenters,
                          const std::vector<std::string>& unhashed_fields) {
  return fmt::format("{}{}", karpenters, unhashed_fields.empty() ? "" : "-tenon");
}

kube::Event unknown_fields_event(const std::vector<std::string>& fields) {
  return {.reason = "UnknownField",
          .message = fmt::format("Tenon keeps these fields, but does not know them, so they have "
                                 "no effect on new nodes: {}",
                                 fmt::join(fields, ", ")),
          .warning = true,
          .quiet_for = 1h};
}

Stamp pool_stamp(const api::NodePool& pool) {
  return {api::annotation::pool_hash, api::annotation::pool_hash_version, pool.template_hash,
          stamp_version(api::pool_hash_version, pool.unhashed_fields)};
}

Task<Result<>> restamp_claims(Cluster& cluster, std::vector<api::ClaimPtr> claims, Stamp stamp) {
  for (const api::ClaimPtr& listed : claims) {
    const api::ClaimPtr claim = cluster.claims.find(listed->meta.key());
    if (!claim || stamp.has_version_of(claim->meta)) continue;
    Stamp own = stamp;
    if (find_condition(claim->conditions, api::condition::drifted) != nullptr) {
      own.hash = api::lookup(claim->meta.annotations, stamp.hash_key).value_or(stamp.hash);
    }
    const auto saved = co_await cluster.claims.patch(claim->meta.key(), own.patch(claim->meta));
    if (!saved && !failed_with(saved, ErrorKind::not_found))
      co_return std::unexpected(saved.error());
  }
  co_return Result<>();
}

}  // namespace tenon::control
