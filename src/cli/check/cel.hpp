#pragma once

#include <functional>
#include <string_view>

#include "base/json.hpp"
#include "base/result.hpp"

namespace tenon::cli {

// Whether a value breaks the rule. One that cannot be judged, for a wrong type say, does not.
using CelRule = std::function<bool(const json::Value& self)>;

// Compiles a rule of `x-kubernetes-validations`. This is the part of the Common Expression Language
// that Tenon's own CRDs use, and a test keeps it so; the whole would bring in protobuf and ANTLR.
[[nodiscard]] Result<CelRule> compile_cel(std::string_view source);

}  // namespace tenon::cli
