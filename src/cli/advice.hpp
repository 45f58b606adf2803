#pragma once

#include <string>
#include <string_view>

namespace tenon::cli {

struct Advice {
  std::string cause;
  std::string fix;

  auto operator<=>(const Advice&) const = default;
};

// Takes apart one of Tenon's messages, which read `the cause; the fix`.
[[nodiscard]] inline Advice advice_in(std::string_view message, std::string_view usual_fix) {
  const std::size_t cut = message.rfind("; ");
  if (cut == std::string_view::npos) return {std::string(message), std::string(usual_fix)};
  return {std::string(message.substr(0, cut)), std::string(message.substr(cut + 2))};
}

}  // namespace tenon::cli
