#include "cli/snapshot/capture.hpp"

#include <algorithm>
#include <array>

#include "cli/snapshot/kinds.hpp"

namespace tenon::cli {
namespace {

constexpr auto deciding_variables = std::to_array<std::string_view>(
    {"FEATURE_GATES", "MIN_VALUES_POLICY", "PREFERENCE_POLICY", "RESERVED_ENIS", "SCHEDULER_CONFIG",
     "VM_MEMORY_OVERHEAD_PERCENT"});

// Tenon's chart and Karpenter's both set KARPENTER_SERVICE, whatever the release is called.
void note_settings(Field deployment, api::Labels& settings) {
  if (deployment["spec"]["replicas"].integer(1) == 0) return;
  for (const Field& container : deployment["spec"]["template"]["spec"]["containers"].items()) {
    const std::vector<Field> variables = container["env"].items();
    const auto name_of = [](Field variable) { return variable["name"].view(); };
    if (!std::ranges::contains(variables, "KARPENTER_SERVICE", name_of)) continue;
    for (const Field& variable : variables) {
      if (!std::ranges::contains(deciding_variables, name_of(variable))) continue;
      api::put(settings, name_of(variable), variable["value"].view());
    }
  }
}

void keep(Capture& capture, const StoredKind& stored, Field object) {
  const std::string_view kind = stored.kind.name;
  if (kind == "Deployment") note_settings(object, capture.settings);
  // Each Deployment leaves ten of these behind.
  if (kind == "ReplicaSet" && object["spec"]["replicas"].integer(1) == 0) return;
  capture.objects[std::string(kind)].push_back(stored.redact(object));
}

}  // namespace

const std::vector<std::string>& Capture::of(std::string_view kind) const {
  static const std::vector<std::string> none;
  const auto found = objects.find(kind);
  return found == objects.end() ? none : found->second;
}

const std::string* Capture::find(std::string_view kind, const api::ObjectKey& key) const {
  const std::string quoted = json::text(json::Value(key.name));
  const auto has_key = [&key](Field object) { return api::read_metadata(object).key() == key; };
  for (const std::string& object : of(kind)) {
    if (object.contains(quoted) && read_json(object, has_key).value_or(false)) return &object;
  }
  return nullptr;
}

Result<Capture> take_capture(Connection& connection) {
  Capture capture{.taken_at = connection.loop().now(),
                  .kubernetes_version = connection.server_version(),
                  .ns = connection.client().config().ns};
  std::vector<Task<Result<>>> listing;
  for (const StoredKind& stored : stored_kinds()) {
    const auto visit = [&capture, &stored](Field object) { keep(capture, stored, object); };
    listing.push_back(connection.list(stored.kind, visit, stored.field_selector));
  }
  const auto outcomes = connection.run(all_of(connection.loop(), std::move(listing)));
  for (std::size_t at = 0; at < outcomes.size(); ++at) {
    const StoredKind& stored = stored_kinds()[at];
    if (outcomes[at] || (stored.optional && failed_with(outcomes[at], ErrorKind::not_found))) {
      continue;
    }
    if (!stored.optional || !failed_with(outcomes[at], ErrorKind::denied)) {
      return std::unexpected(outcomes[at].error());
    }
    capture.denied.emplace_back(stored.kind.plural);
  }
  return capture;
}

api::Labels find_controller_settings(Connection& connection) {
  api::Labels settings;
  const auto visit = [&settings](Field deployment) { note_settings(deployment, settings); };
  std::ignore = connection.run(connection.list({"apps/v1", "Deployment", "deployments"}, visit));
  return settings;
}

}  // namespace tenon::cli
