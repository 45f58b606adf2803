#pragma once

#include "legacy/mapping.hpp"

namespace tenon::legacy {

// A pool's `kubeletConfiguration` (alpha) or `kubelet` (beta) as a class's `spec.kubelet`.
[[nodiscard]] json::Object map_kubelet(Field kubelet);

}  // namespace tenon::legacy
