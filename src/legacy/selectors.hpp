#pragma once

#include "base/field.hpp"

namespace tenon::legacy {

// An alpha selector, a map whose entries must all match, as v1 terms, of which any may.
// `id_prefix` is `subnet-`, `sg-` or `ami-`.
[[nodiscard]] json::Array map_selector(Field selector, std::string_view id_prefix);

}  // namespace tenon::legacy
