#pragma once

#include <string>
#include <vector>

#include "aws/node_class.hpp"

namespace tenon::aws {

// For a selector that matches nothing: words to add if its tags name another cluster, else empty.
[[nodiscard]] std::string other_cluster_hint(const std::vector<Term>& terms,
                                             std::string_view cluster_name);

}  // namespace tenon::aws
