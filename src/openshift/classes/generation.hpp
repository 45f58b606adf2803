#pragma once

#include "openshift/classes/source.hpp"

// From an OpenshiftEC2NodeClass to its EC2NodeClass, and from that one's status back.
namespace tenon::openshift {

// With no boot data in the supply, that of `existing` stays. An error says why there is none.
[[nodiscard]] Result<json::Object> generate_spec(const NodeClass& node_class, const Supply& supply,
                                                 const GeneratedClass* existing);

// The class's whole status. `generated` is its EC2NodeClass, or why that could not be written.
[[nodiscard]] json::Object derive_status(const NodeClass& node_class, const Supply& supply,
                                         const Result<GeneratedPtr>& generated, Time now);

}  // namespace tenon::openshift
