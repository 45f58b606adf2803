#pragma once

#include <functional>

#include "control/context.hpp"

namespace tenon::control {

// Calls `listener` for each change that could give a search another answer.
void on_relevant_change(Context& context, std::function<void()> listener);

}  // namespace tenon::control
