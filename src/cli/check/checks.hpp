#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/node_pool.hpp"
#include "api/requirements.hpp"
#include "aws/node_class.hpp"
#include "cli/check/definitions.hpp"
#include "cli/check/findings.hpp"

namespace tenon::cli {

template <class T>
struct Written {
  const Manifest* manifest;
  T object;
};

// What the files say together, for the checks that look beyond one object.
struct Setting {
  std::vector<Written<api::NodePool>> pools;
  std::vector<Written<aws::NodeClass>> classes;
  std::optional<bool> has_queue;  // Only a chart's values tell.
  bool openshift = false;
};

// Finds all that is wrong, or worth a word. Returns how many documents it knew what to make of.
std::size_t check_manifests(const Manifests& manifests, Findings& findings);

// What the API server would refuse.
void check_schema(const Manifest& manifest, const KindDefinition& definition, Findings& findings);
void check_placeholders(const Spot& spot, Findings& findings);
// The advice for a value that is still a placeholder, if it is.
[[nodiscard]] std::optional<Advice> unfilled(std::string_view text);

// These throw `FieldError` if the object cannot be read, and else add it to the setting.
void add_pool(const Manifest& manifest, Setting& setting, Findings& findings);
void add_class(const Manifest& manifest, Setting& setting, Findings& findings);
void check_openshift_class(const Manifest& manifest, Findings& findings);
// False if the document is not that.
bool add_chart_values(const Manifest& document, Setting& setting, Findings& findings);

// These need the whole setting.
void check_pools(const Setting& setting, Findings& findings);
void check_requirements(const Written<api::NodePool>& pool, Findings& findings);
void check_workload(const Manifest& manifest, const Setting& setting, Findings& findings);
// An IAM policy or a CredentialsRequest. False if the document is neither.
bool check_permissions(const Manifest& document, const Setting& setting, Findings& findings);

// All that a node of the pool is promised to have.
[[nodiscard]] api::Requirements requirements_of(const api::NodePool& pool);
[[nodiscard]] bool is_spot_only(const api::NodePool& pool);

}  // namespace tenon::cli
